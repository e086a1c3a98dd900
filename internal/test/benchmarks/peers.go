package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"cel.dev/cel-go/cel"
	"github.com/cedar-policy/cedar-go"
	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/rego"
	"github.com/open-policy-agent/opa/v1/storage/inmem"
)

// Each peer compiles once, and finds a tool's rule by a lookup and not by a
// search. None is asked to look for repeated keys or keys in another case.

func newCEL(tools int) (decider, error) {
	env, err := cel.NewEnv(cel.Variable("args", cel.MapType(cel.StringType, cel.DynType)))
	if err != nil {
		return nil, err
	}
	programs := make(map[string]cel.Program, tools)
	for i := range tools {
		checked, issues := env.Compile(fmt.Sprintf(
			`args.amount <= %d.0 && args.currency in ["usd", "eur", "gbp"] && !args.note.matches(%q)`, boundOf(i), notePattern))
		if issues.Err() != nil {
			return nil, issues.Err()
		}
		// This turns the list into a set, and compiles the pattern ahead.
		if programs[toolName(i)], err = env.Program(checked, cel.EvalOptions(cel.OptOptimize)); err != nil {
			return nil, err
		}
	}
	return func(tool string, arguments []byte) bool {
		var args map[string]any
		program := programs[tool]
		if program == nil || json.Unmarshal(arguments, &args) != nil {
			return false
		}
		result, _, err := program.Eval(map[string]any{"args": args})
		return err == nil && result.Value() == true
	}, nil
}

// Cedar has no regular expressions, so its host lowers the note for a wildcard
// match. Like the others it is given all of the arguments.
func newCedar(tools int) (decider, error) {
	sets := make(map[string]*cedar.PolicySet, tools)
	for i := range tools {
		var err error
		sets[toolName(i)], err = cedar.NewPolicySetFromBytes("policy.cedar", fmt.Appendf(nil,
			`permit (principal, action == Action::"call", resource == Tool::%q) when {
				context.amount <= %d && ["usd", "eur", "gbp"].contains(context.currency) && !(context.note like "*%s*")
			};`, toolName(i), boundOf(i), noteWord))
		if err != nil {
			return nil, err
		}
	}
	principal, action := cedar.NewEntityUID("Grant", "ci"), cedar.NewEntityUID("Action", "call")
	entities := cedar.EntityMap{}
	return func(tool string, arguments []byte) bool {
		var args map[string]any
		set := sets[tool]
		if set == nil || json.Unmarshal(arguments, &args) != nil {
			return false
		}
		if note, ok := args["note"].(string); ok {
			args["note"] = strings.ToLower(note)
		}
		decision, _ := cedar.Authorize(set, entities, cedar.Request{
			Principal: principal, Action: action, Resource: cedar.NewEntityUID("Tool", cedar.String(tool)), Context: cedarRecord(args),
		})
		return decision == cedar.Allow
	}, nil
}

// cedarRecord converts decoded JSON. Record.UnmarshalJSON has no reading of a
// fraction.
func cedarRecord(object map[string]any) cedar.Record {
	members := make(cedar.RecordMap, len(object))
	for name, member := range object {
		members[cedar.String(name)] = cedarValue(member)
	}
	return cedar.NewRecord(members)
}

func cedarValue(v any) cedar.Value {
	switch v := v.(type) {
	case string:
		return cedar.String(v)
	case bool:
		return cedar.Boolean(v)
	case map[string]any:
		return cedarRecord(v)
	case []any:
		elements := make([]cedar.Value, len(v))
		for i, element := range v {
			elements[i] = cedarValue(element)
		}
		return cedar.NewSet(elements...)
	case float64:
		if whole := int64(v); float64(whole) == v {
			return cedar.Long(whole)
		}
		if fraction, err := cedar.NewDecimalFromFloat(v); err == nil {
			return fraction
		}
	}
	return cedar.Record{} // which fails every comparison
}

const regoModule = `package tools

default allow := false

allow if {
	is_number(input.args.amount)
	input.args.amount <= data.bounds[input.tool]
	input.args.currency in {"usd", "eur", "gbp"}
	not regex.match("` + notePattern + `", input.args.note)
}`

// OPA gets a prepared query, its data in an object keyed by tool, and its data
// and input as AST values.
func newOPA(tools int) (decider, error) {
	bounds := make(map[string]any, tools)
	for i := range tools {
		bounds[toolName(i)] = boundOf(i)
	}
	ctx := context.Background()
	store := inmem.NewFromObjectWithOpts(map[string]any{"bounds": bounds}, inmem.OptReturnASTValuesOnRead(true))
	query, err := rego.New(rego.Query("data.tools.allow"), rego.Module("tools.rego", regoModule), rego.Store(store)).PrepareForEval(ctx)
	if err != nil {
		return nil, err
	}
	toolKey, argsKey := ast.StringTerm("tool"), ast.StringTerm("args")
	return func(tool string, arguments []byte) bool {
		args, err := ast.ValueFromReader(bytes.NewReader(arguments))
		if err != nil {
			return false
		}
		input := ast.NewObject(ast.Item(toolKey, ast.StringTerm(tool)), ast.Item(argsKey, ast.NewTerm(args)))
		results, err := query.Eval(ctx, rego.EvalParsedInput(input))
		return err == nil && results.Allowed()
	}, nil
}
