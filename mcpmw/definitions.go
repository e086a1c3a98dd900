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
	maxListedBytes = 64 << 20
)

// findTools looks up the named tools. The set lacks those that the server does
// not have, and may hold others.
func (g *Guard) findTools(ctx context.Context, caller policy.Caller, via *adapter, names []string) (tools toolSet, err error) {
	switch {
	case g.hostDefinitions != nil:
		return g.findHostTools(ctx, caller, names)
	case via.list == nil:
		return nil, errors.New("the policy needs tool definitions and there is no way to list them: supply them with WithDefinitions")
	default:
		tools, err = via.catalogue.viewOf(caller).find(ctx, g, names, via.list)
	}
	if err == nil {
		g.addInnerTools(tools, names)
	}
	return tools, err
}

// findHostTools has an entry for every name, since the host's list need not be
// all that the server has.
func (g *Guard) findHostTools(ctx context.Context, caller policy.Caller, names []string) (toolSet, error) {
	ctx, cancel := context.WithTimeout(ctx, relay.ListTimeout)
	defer cancel()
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
	g.addInnerTools(tools, names)
	for _, name := range names {
		if _, given := tools[name]; !given {
			tools[name] = nil
		}
	}
	return tools, nil
}

func (g *Guard) addInnerTools(tools toolSet, names []string) {
	for _, name := range names {
		if _, listed := tools[name]; !listed && g.innerTools[name] != nil {
			tools[name] = g.tool(g.innerTools[name].JSON())
		}
	}
}

// fetchTools walks the server's list to its end, or to a cursor that repeats.
func (g *Guard) fetchTools(ctx context.Context, list ListFunc) (toolSet, error) {
	tools, size := toolSet{}, 0
	for cursor, visited := "", map[string]bool{}; !visited[cursor]; {
		if len(visited) == maxListedPages {
			return nil, fmt.Errorf("listing the server's tools: more than %d pages", maxListedPages)
		}
		visited[cursor] = true
		page, next, err := list(ctx, cursor)
		if err != nil {
			return nil, fmt.Errorf("listing the server's tools: %w", err)
		}
		size += len(next)
		for _, raw := range page {
			if name, ok := toolName(raw); ok {
				tool := g.tool(raw)
				tools.add(name, tool)
				size += bytesOf(name, tool)
			}
		}
		if len(tools) > maxListedTools || size > maxListedBytes {
			return nil, fmt.Errorf("listing the server's tools: more than %d tools or %d MiB", maxListedTools, maxListedBytes>>20)
		}
		cursor = next
	}
	return tools, nil
}

func toolName(definition []byte) (string, bool) {
	return rawjson.String(rawjson.Member(definition, "name"))
}
