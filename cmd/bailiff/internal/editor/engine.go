package editor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/toolbailiff/bailiff/classify"
	"github.com/toolbailiff/bailiff/internal/document"
	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/policy"
)

// A Comparison is a [policy.Comparison] in words.
type Comparison struct {
	Verdict policy.Direction `json:"verdict"`
	Meaning string           `json:"meaning"`
	Changes []Change         `json:"changes"`
}

// A Change is a [policy.Change] in words.
type Change struct {
	Direction policy.Direction `json:"direction"`
	Text      string           `json:"text"`
	Example   string           `json:"example,omitempty"`
}

type checkRequest struct {
	Text string `json:"text"`
}

type checkReply struct {
	File         File           `json:"file"`   // as it is on disk now
	Output       string         `json:"output"` // what saving would put in it
	LostComments []string       `json:"lost_comments"`
	Faults       []policy.Fault `json:"faults"`
	Warnings     []policy.Fault `json:"warnings"`
	Comparison   *Comparison    `json:"comparison,omitempty"` // if the draft and the file differ, and both load
}

// check says what is wrong with a draft, and what saving it would do.
func (s *Server) check(_ context.Context, request checkRequest) (checkReply, error) {
	file, err := reread(s.Path)
	if err != nil {
		return checkReply{}, err
	}
	output, lost, unwritable := file.rewritten(request.Text)
	reply := checkReply{File: file, Output: cmp.Or(output, file.Source), LostComments: orEmpty(lost), Faults: []policy.Fault{}, Warnings: []policy.Fault{}}
	draft, err := policy.Parse([]byte(request.Text))
	if invalid, ok := errors.AsType[*policy.LoadError](err); ok {
		reply.Faults = invalid.Faults
		return reply, nil
	}
	if err := cmp.Or(err, unwritable); err != nil {
		return checkReply{}, err
	}
	var options []classify.Option
	if s.TrustAnnotations {
		options = append(options, classify.TrustAnnotations())
	}
	reply.Warnings = orEmpty(classify.Lint(draft, s.Tools.definitions(), options...))
	if saved, err := policy.Parse([]byte(file.Text)); err == nil && file.Text != request.Text {
		reply.Comparison = new(s.Describe(policy.Compare(saved, draft, s.Tools.compareOption())))
	}
	return reply, nil
}

// A tryRequest holds the fields of the form as they were typed.
type tryRequest struct {
	Text      string `json:"text"`
	Tool      string `json:"tool"`
	Arguments string `json:"arguments"`
	Grant     string `json:"grant"`
	Scopes    string `json:"scopes"` // with spaces between them
	Claims    string `json:"claims"` // a JSON object, as is Facts
	Facts     string `json:"facts"`
}

type tryReply struct {
	Allowed bool        `json:"allowed"`
	Code    policy.Code `json:"code"`
	Reason  string      `json:"reason"`
	Trace   string      `json:"trace"`
}

// try explains one call under a draft, with empty counters and history.
func (s *Server) try(ctx context.Context, request tryRequest) (tryReply, error) {
	draft, err := policy.Parse([]byte(request.Text))
	if err != nil {
		return tryReply{}, err
	}
	claims, badClaims := objectOf("claims", request.Claims)
	facts, badFacts := objectOf("facts", request.Facts)
	if err := cmp.Or(badClaims, badFacts); err != nil {
		return tryReply{}, err
	}
	var trouble error
	guard, err := mcpmw.New(draft, append(s.guardOptions(draft, facts), mcpmw.WithErrorHandler(func(err error) { trouble = err }))...)
	if err != nil {
		return tryReply{}, err
	}
	explanation := guard.Explain(ctx, policy.Call{
		Tool:      request.Tool,
		Arguments: []byte(cmp.Or(strings.TrimSpace(request.Arguments), "{}")),
		Caller:    policy.Caller{Grant: request.Grant, Scopes: strings.Fields(request.Scopes), Claims: claims},
	})
	_, trace, _ := strings.Cut(explanation.String(), "\n") // the first line is the decision
	decision := explanation.Decision
	return tryReply{decision.Allowed(), decision.Code, decision.Reason, trace}, trouble
}

func (s *Server) guardOptions(draft *policy.Policy, facts map[string]any) []mcpmw.Option {
	options := []mcpmw.Option{mcpmw.WithDefinitions(func(context.Context, policy.Caller) ([]*policy.Definition, error) {
		if len(s.Tools.Listed) == 0 {
			return nil, errors.New("the rules for this call need the server's tool list: start the editor with --tools")
		}
		return s.Tools.definitions(), nil
	})}
	if s.TrustAnnotations {
		options = append(options, mcpmw.WithTrustedAnnotations())
	}
	for _, name := range draft.FactNames() {
		options = append(options, mcpmw.WithFact(name, func(context.Context, policy.Call) (any, error) {
			if value, given := facts[name]; given {
				return value, nil
			}
			return nil, errors.New(`give it under "Caller and facts"`)
		}))
	}
	return options
}

func objectOf(field, text string) (map[string]any, error) {
	tree, faults := document.Parse([]byte(cmp.Or(strings.TrimSpace(text), "{}")))
	if len(faults) > 0 {
		return nil, fmt.Errorf("the %s: %s", field, faults[0].Message)
	}
	object, ok := tree.Value().(map[string]any)
	if !ok {
		return nil, fmt.Errorf("the %s must be a JSON object", field)
	}
	return object, nil
}
