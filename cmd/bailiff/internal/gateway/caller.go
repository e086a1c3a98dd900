package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/toolbailiff/bailiff/cmd/bailiff/internal/grants"
	"github.com/toolbailiff/bailiff/internal/policyfile"
	"github.com/toolbailiff/bailiff/policy"
)

// An identity is what a request's token stood for when the request arrived.
type identity struct {
	caller     policy.Caller
	policyFile string // "" for the guard's own policy
}

type identityKey struct{}

// withGrant returns the context for a grant's requests, or why it has no policy.
func (to *route) withGrant(ctx context.Context, grant grants.Grant) (context.Context, error) {
	who := identity{caller: policy.Caller{Grant: grant.Label, Scopes: grant.Scopes, Claims: grant.Claims}}
	if grant.Policy != "" {
		who.policyFile = to.config.Grants.PolicyFile(grant)
	}
	ctx = context.WithValue(ctx, identityKey{}, who)
	p, err := to.Guard.PolicyFor(ctx, who.caller)
	if p == nil && err == nil {
		err = errors.New("it has no policy of its own, and the gateway has no --policy")
	}
	if err = cmp.Or(err, policyfile.CheckNoFacts(p)); err != nil {
		return nil, fmt.Errorf("grant %q: %w", grant.Label, err)
	}
	return ctx, nil
}

func identityIn(ctx context.Context) (identity, error) {
	who, ok := ctx.Value(identityKey{}).(identity)
	if !ok {
		return who, errors.New("the request has no grant")
	}
	return who, nil
}

// PolicyFile names the policy of the grant whose request ctx belongs to, or ""
// if it has none of its own. It is the PolicyFor of a guardset.Config.
func PolicyFile(ctx context.Context, _ policy.Caller) (string, error) {
	who, err := identityIn(ctx)
	return who.policyFile, err
}

func callerOf(r *http.Request) (policy.Caller, error) {
	who, err := identityIn(r.Context())
	return who.caller, err
}
