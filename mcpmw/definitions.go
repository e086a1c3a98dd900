package mcpmw

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/toolbailiff/bailiff/internal/rawjson"
	"github.com/toolbailiff/bailiff/mcpmw/internal/relay"
	"github.com/toolbailiff/bailiff/policy"
)

// A fetch of the tool list gives up beyond these.
const (
	maxListedTools = 50_000
	maxListedPages = 10_000
	fetchTimeout   = relay.ListTimeout
)

// findTools returns those of the named tools that have a usable definition.
func (g *Guard) findTools(ctx context.Context, caller policy.Caller, via *adapter, names []string) ([]*knownTool, error) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()

	switch list := via.list; {
	case g.hostDefinitions != nil:
		return g.findHostTools(ctx, caller, names)
	case list != nil:
		return via.catalogue.viewOf(caller).find(ctx, g, names, func() (toolSet, error) { return g.fetchTools(ctx, list) })
	}
	return nil, errors.New("the policy needs tool definitions and there is no way to list them: supply them with WithDefinitions")
}

func (g *Guard) findHostTools(ctx context.Context, caller policy.Caller, names []string) ([]*knownTool, error) {
	definitions, err := g.hostDefinitions(ctx, caller)
	if err != nil {
		return nil, fmt.Errorf("getting tool definitions from the host: %w", err)
	}
	tools := toolSet{}
	for _, definition := range definitions {
		if slices.Contains(names, definition.Name()) {
			tools.add(definition.Name(), g.tool(definition.JSON()))
		}
	}
	return tools.pick(names), nil
}

// fetchTools walks the server's list to its end, or to a cursor that repeats.
func (g *Guard) fetchTools(ctx context.Context, list ListFunc) (toolSet, error) {
	tools := toolSet{}
	for cursor, visited := "", map[string]bool{}; !visited[cursor]; {
		if len(visited) == maxListedPages {
			return nil, fmt.Errorf("listing the server's tools: more than %d pages", maxListedPages)
		}
		visited[cursor] = true
		page, next, err := list(ctx, cursor)
		if err != nil {
			return nil, fmt.Errorf("listing the server's tools: %w", err)
		}
		for _, raw := range page {
			if name, ok := toolName(raw); ok {
				tools.add(name, g.tool(raw))
			}
		}
		if len(tools) > maxListedTools {
			return nil, fmt.Errorf("listing the server's tools: more than %d tools", maxListedTools)
		}
		cursor = next
	}
	return tools, nil
}

func toolName(definition []byte) (string, bool) {
	return rawjson.String(rawjson.Member(definition, "name"))
}
