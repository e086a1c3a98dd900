// This host imports only policy, beside OpenTelemetry's log SDK, which does not
// build once the rest of OpenTelemetry is raised past it.
package main

import (
	"context"
	"fmt"
	"log"

	sdklog "go.opentelemetry.io/otel/sdk/log"

	"github.com/toolbailiff/bailiff/policy"
)

func main() {
	if err := sdklog.NewLoggerProvider().Shutdown(context.Background()); err != nil {
		log.Fatal(err)
	}
	p, err := policy.Parse([]byte(`{"version": "1", "default": "deny", "tools": {"echo": {}}}`))
	if err != nil {
		log.Fatal(err)
	}
	for _, tool := range []string{"echo", "wipe"} {
		fmt.Println(tool, "allowed:", p.Evaluate(policy.Call{Tool: tool}, policy.Facts{}).Allowed())
	}
}
