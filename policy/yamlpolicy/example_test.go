package yamlpolicy_test

import (
	"fmt"

	"github.com/toolbailiff/bailiff/policy/yamlpolicy"
)

func ExampleParse() {
	_, err := yamlpolicy.Parse([]byte(`version: 1
default: deny
tools:
  get_status: {}
  drop_table:
    actoin: deny # a typo would otherwise allow the tool
`))
	fmt.Println(err)
	// Output:
	// invalid policy: 6:5: unknown field "actoin" (did you mean "action"?) (at /tools/drop_table/actoin)
}
