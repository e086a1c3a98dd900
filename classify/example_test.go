package classify_test

import (
	"fmt"
	"log"

	"github.com/toolbailiff/bailiff/classify"
	"github.com/toolbailiff/bailiff/policy"
)

func ExampleClassify() {
	r := classify.Classify(classify.Tool{Name: "create_refund", Description: "Refund a captured payment."})
	fmt.Println(r.Category, r.Risk, r.Confidence)
	fmt.Println(r.Evidence)
	// Output:
	// financial critical high
	// The name says "create_refund", so it moves or commits money.
}

func ExampleRecommend() {
	tools, err := policy.ParseDefinitions([]byte(`[{"name": "list_orders"}, {"name": "drop_table"}]`))
	if err != nil {
		log.Fatal(err)
	}
	doc := classify.Recommend(tools, classify.PinDefinitions())
	p, err := doc.Compile()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("grade:", classify.Summarize(tools, p).Grade)
	fmt.Println("warnings:", len(classify.Lint(p, tools)))
	fmt.Println("drop_table:", p.Evaluate(policy.Call{Tool: "drop_table"}, policy.Facts{}).Code)
	// Output:
	// grade: D
	// warnings: 0
	// drop_table: hidden
}

func ExampleTraits() {
	tool, err := policy.ParseDefinition([]byte(`{"name": "fetch", "inputSchema": {"properties": {"url": {"type": "string"}}}}`))
	if err != nil {
		log.Fatal(err)
	}
	for _, trait := range classify.Traits(tool) {
		fmt.Printf("%s: %s\n", trait.Kind, trait.Evidence)
	}
	// Output:
	// outside_text: The name says "fetch", so it may return what others wrote.
	// sends_out: It takes a destination at "args.url".
	// destination: The schema has the parameter "url".
}
