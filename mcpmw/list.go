package mcpmw

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/toolbailiff/bailiff/policy"
)

// FilterList says which tools of one page of tools/list the caller may see, and
// refreshes the server's catalogue, which may be nil, with them. The error is
// always a [*Violation]; the page must then not be sent. A page that is sent
// must have the cacheScope "private".
func (g *Guard) FilterList(ctx context.Context, caller policy.Caller, tools []json.RawMessage, catalogue *Catalogue) (keep []bool, err error) {
	keep, refusal := g.filterList(ctx, caller, tools, catalogue)
	if g.shadow {
		keep = make([]bool, len(tools))
		for i := range keep {
			keep[i] = true
		}
	} else if refusal != nil {
		return nil, g.address(refusal, "")
	}
	return keep, nil
}

func (g *Guard) filterList(ctx context.Context, caller policy.Caller, tools []json.RawMessage, catalogue *Catalogue) (keep []bool, refusal *Violation) {
	defer g.refuseOnPanic(&refusal)

	p, refusal := g.policyOf(ctx, caller)
	if refusal != nil {
		return nil, refusal
	}
	keep = make([]bool, len(tools))
	if p == nil {
		return keep, nil
	}

	names := make([]string, len(tools))
	for i, raw := range tools {
		var ok bool
		if names[i], ok = toolName(raw); !ok {
			return nil, g.unavailable("The server's tool list cannot be read.",
				fmt.Errorf("filtering a tool list: tool %d has no single name", i))
		}
	}

	facts := policy.Facts{Server: g.server}
	if p.NeedsDefinitions() {
		page := toolSet{}
		for i, raw := range tools {
			page.add(names[i], g.tool(raw))
		}
		catalogue.viewOf(caller).see(page, g.now())
		for _, tool := range page {
			tool.addTo(&facts)
		}
	}
	for i, name := range names {
		keep[i] = p.Lists(name, caller, facts)
	}
	return keep, nil
}
