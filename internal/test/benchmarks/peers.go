package main

import (
	"context"
	"slices"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"github.com/cedar-policy/cedar-go"
	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/rego"
	"github.com/open-policy-agent/opa/v1/storage/inmem"
	"github.com/open-policy-agent/opa/v1/topdown/cache"
)

// Each peer compiles once, finds a tool's rule by a lookup and not by a search,
// and is given values of its own types. Its decider is nil for a rule that it
// cannot express.

var celValues = values[ref.Val]{
	text:   func(s string) ref.Val { return types.String(s) },
	number: func(n int64) ref.Val { return types.Int(n) },
	list:   func(all []ref.Val) ref.Val { return types.NewRefValList(types.DefaultTypeAdapter, all) },
}

// celInput spares CEL a map for each call.
type celInput struct {
	request
	names  []string
	values [3]ref.Val
}

func (in *celInput) Parent() cel.Activation { return nil }

func (in *celInput) ResolveName(name string) (any, bool) {
	if i := slices.Index(in.names, name); i >= 0 {
		return in.values[i], true
	}
	return nil, false
}

func newCEL(r rule, unmarshal unmarshaler) (decider, error) {
	if r.cel == "" {
		return nil, nil
	}
	text, texts := cel.StringType, cel.ListType(cel.StringType)
	env, err := cel.NewEnv(cel.Variable("amount", cel.IntType), cel.Variable("currency", text), cel.Variable("note", text),
		cel.Variable("lower_note", text), cel.Variable("path", text), cel.Variable("host", text),
		cel.Variable("paths", texts), cel.Variable("hosts", texts), cel.Variable("to", texts))
	if err != nil {
		return nil, err
	}
	programs := map[string]cel.Program{}
	for i := range r.toolCount() {
		checked, issues := env.Compile(forTool(i, r.cel))
		if issues.Err() != nil {
			return nil, issues.Err()
		}
		// This turns lists into sets, and compiles patterns ahead.
		if programs[toolName(i)], err = env.Program(checked, cel.EvalOptions(cel.OptOptimize)); err != nil {
			return nil, err
		}
	}
	return func(tool string, arguments []byte) bool {
		program, in := programs[tool], &celInput{names: r.reads}
		if program == nil || unmarshal(arguments, &in.request) != nil {
			return false
		}
		for i, name := range r.reads {
			in.values[i] = celValues.attribute(&in.request, name)
		}
		result, _, err := program.Eval(in)
		return err == nil && result == types.True
	}, nil
}

var cedarValues = values[cedar.Value]{
	text:   func(s string) cedar.Value { return cedar.String(s) },
	number: func(n int64) cedar.Value { return cedar.Long(n) },
	list:   func(all []cedar.Value) cedar.Value { return cedar.NewSet(all...) },
}

func newCedar(r rule, unmarshal unmarshaler) (decider, error) {
	if r.cedar == "" {
		return nil, nil
	}
	sets := map[string]*cedar.PolicySet{}
	for i := range r.toolCount() {
		set, err := cedar.NewPolicySetFromBytes("policy.cedar", []byte(`permit (principal, action, resource) when {`+forTool(i, r.cedar)+`};`))
		if err != nil {
			return nil, err
		}
		sets[toolName(i)] = set
	}
	principal, action, entities := cedar.NewEntityUID("Grant", "ci"), cedar.NewEntityUID("Action", "call"), cedar.EntityMap{}
	return func(tool string, arguments []byte) bool {
		var in request
		set := sets[tool]
		if set == nil || unmarshal(arguments, &in) != nil {
			return false
		}
		attributes := make(cedar.RecordMap, len(r.reads))
		for _, name := range r.reads {
			attributes[cedar.String(name)] = cedarValues.attribute(&in, name)
		}
		decision, _ := cedar.Authorize(set, entities, cedar.Request{
			Principal: principal, Action: action, Resource: cedar.NewEntityUID("Tool", cedar.String(tool)), Context: cedar.NewRecord(attributes),
		})
		return decision == cedar.Allow
	}, nil
}

var regoValues = values[*ast.Term]{
	text:   ast.StringTerm,
	number: func(n int64) *ast.Term { return ast.IntNumberTerm(int(n)) },
	list:   func(all []*ast.Term) *ast.Term { return ast.ArrayTerm(all...) },
}

// OPA gets one prepared query, with the tools' bounds as data. For the attribute
// "raw" it gets the arguments undecoded, and a cache for the compiled schema.
func newOPA(r rule, unmarshal unmarshaler) (decider, error) {
	if r.rego == "" {
		return nil, nil
	}
	bounds := map[string]any{}
	for i := range r.toolCount() {
		bounds[toolName(i)] = boundOf(i)
	}
	ctx := context.Background()
	store := inmem.NewFromObjectWithOpts(map[string]any{"bounds": bounds}, inmem.OptReturnASTValuesOnRead(true))
	module := "package tools\nallow if { " + strings.ReplaceAll(r.rego, "$bound", "data.bounds[input.tool]") + " }"
	query, err := rego.New(rego.Query("data.tools.allow"), rego.Module("tools.rego", module), rego.Store(store)).PrepareForEval(ctx)
	if err != nil {
		return nil, err
	}
	cached := rego.EvalInterQueryBuiltinValueCache(cache.NewInterQueryValueCache(ctx, &cache.Config{}))
	toolKey, keys := ast.StringTerm("tool"), make([]*ast.Term, len(r.reads))
	for i, name := range r.reads {
		keys[i] = ast.StringTerm(name)
	}
	return func(tool string, arguments []byte) bool {
		var in request
		input := ast.NewObject(ast.Item(toolKey, ast.StringTerm(tool)))
		switch {
		case bounds[tool] == nil:
			return false
		case r.reads[0] == "raw":
			input.Insert(keys[0], ast.StringTerm(string(arguments)))
		case unmarshal(arguments, &in) != nil:
			return false
		default:
			for i, name := range r.reads {
				input.Insert(keys[i], regoValues.attribute(&in, name))
			}
		}
		results, err := query.Eval(ctx, rego.EvalParsedInput(input), cached)
		return err == nil && results.Allowed()
	}, nil
}
