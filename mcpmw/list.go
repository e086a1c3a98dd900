package mcpmw

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/toolbailiff/bailiff/internal/rawjson"
	"github.com/toolbailiff/bailiff/internal/wire"
	"github.com/toolbailiff/bailiff/policy"
)

// Governs reports whether the caller's policy judges calls of a kind. If not, an
// adapter lets the methods for resources, or for prompts, pass untouched.
func (g *Guard) Governs(ctx context.Context, caller policy.Caller, kind policy.Kind) bool {
	return g.policyHolds(ctx, caller, func(p *policy.Policy) bool { return p.Governs(kind) })
}

// policyHolds asks a question of the caller's policy. Without one the answer is yes.
func (g *Guard) policyHolds(ctx context.Context, caller policy.Caller, holds func(*policy.Policy) bool) (yes bool) {
	yes = true
	defer g.reportPanic("choosing a policy")
	p, refusal := g.policyOf(ctx, &caller)
	return refusal != nil || p == nil || holds(p)
}

// FilterList says which tools of one page of tools/list the caller may see, and
// refreshes the server's catalogue, which may be nil, with them. The error is
// always a [*Violation]; the page must then not be sent. A page that is sent
// must have the cacheScope "private".
func (g *Guard) FilterList(ctx context.Context, caller policy.Caller, tools []json.RawMessage, catalogue *Catalogue) (keep []bool, err error) {
	shown, err := g.FilterPage(ctx, caller, wire.ListTools, tools, catalogue)
	if err != nil {
		return nil, err
	}
	keep = make([]bool, len(tools))
	for i, tool := range shown {
		keep[i] = tool != nil
	}
	return keep, nil
}

// FilterPage is [Guard.FilterList] for a page of any list: of tools, resources,
// resource templates or prompts, as method says. It returns each item as it is to
// be sent, or nil in its place. A tool whose results are redacted gets an
// outputSchema that they still satisfy.
func (g *Guard) FilterPage(ctx context.Context, caller policy.Caller, method string, items []json.RawMessage, catalogue *Catalogue) ([]json.RawMessage, error) {
	shown, refusal := g.filterPage(ctx, caller, method, items, catalogue)
	switch {
	case g.shadow:
		return slices.Clone(items), nil
	case refusal != nil:
		return nil, g.address(refusal, wire.Methods[method].Kind, "")
	}
	return shown, nil
}

func (g *Guard) filterPage(ctx context.Context, caller policy.Caller, method string, items []json.RawMessage, catalogue *Catalogue) (shown []json.RawMessage, refusal *Violation) {
	defer g.refuseOnPanic(&refusal)

	p, refusal := g.policyOf(ctx, &caller)
	if refusal != nil {
		return nil, refusal
	}
	shown = make([]json.RawMessage, len(items))
	if p == nil {
		return shown, nil
	}

	list := wire.Methods[method]
	names := make([]string, len(items))
	for i, raw := range items {
		var ok bool
		if names[i], ok = rawjson.String(rawjson.Member(raw, list.ItemName)); !ok || list.Role != wire.Lists {
			return nil, g.unavailable("The server's list cannot be read.", fmt.Errorf("filtering %s: item %d has no single %q", method, i, list.ItemName))
		}
	}

	facts := policy.Facts{Server: g.server, Detectors: g.detectors}
	if list.Kind == policy.KindTool && p.NeedsDefinitions() {
		page := toolSet{}
		for i, raw := range items {
			page.add(names[i], g.tool(raw))
		}
		catalogue.viewOf(caller).see(page, g.now())
		for _, tool := range page {
			tool.addTo(&facts)
		}
	}
	for i, name := range names {
		if !p.ListsKind(list.Kind, name, caller, facts) {
			continue
		}
		if shown[i] = items[i]; list.Kind != policy.KindTool || !p.JudgesResults() {
			continue
		}
		if schema, changed := p.ListedOutputSchema(name, rawjson.Member(items[i], "outputSchema"), facts); changed {
			shown[i] = rawjson.Edit(items[i], rawjson.Field{Name: "outputSchema", Value: schema})
		}
	}
	return shown, nil
}
