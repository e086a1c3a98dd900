package gateway

import (
	"context"
	"fmt"

	"github.com/toolbailiff/bailiff/cmd/bailiff/internal/grants"
)

// CheckPolicyFiles says why the grants cannot be read, or why check rejects the policy
// file of one. It needs no guards, so it can come before their state is created.
func (c *Config) CheckPolicyFiles(check func(file string) error) error {
	all, err := c.listGrants()
	if err != nil {
		return err
	}
	checked := map[string]bool{"": true}
	return c.eachUse(all, func(grant grants.Grant, _ Upstream) error {
		if checked[grant.Policy] {
			return nil
		}
		checked[grant.Policy] = true
		if err := check(c.Grants.PolicyFile(grant)); err != nil {
			return fmt.Errorf("grant %q: %w", grant.Label, err)
		}
		return nil
	})
}

// CheckGrants says why the grants cannot be read, or why one of them cannot be used.
func (g *Gateway) CheckGrants(context.Context) error {
	all, err := g.config.listGrants()
	if err != nil {
		return err
	}
	return g.config.eachUse(all, func(grant grants.Grant, upstream Upstream) error {
		return g.config.checkGrant(grant, upstream.Name)
	})
}

// CheckPolicies says why a grant has no policy that can be enforced.
func (g *Gateway) CheckPolicies(ctx context.Context) error {
	all, _ := g.config.listGrants() // That is for CheckGrants to report.
	return g.config.eachUse(all, func(grant grants.Grant, upstream Upstream) error {
		_, err := g.routes[upstream.Path].withGrant(ctx, grant)
		return err
	})
}

func (c *Config) listGrants() ([]grants.Grant, error) {
	if c.Grants == nil {
		return nil, nil
	}
	return c.Grants.List()
}

// eachUse checks each grant that has not expired, with each upstream that it reaches.
func (c *Config) eachUse(all []grants.Grant, check func(grants.Grant, Upstream) error) error {
	for _, upstream := range c.Upstreams {
		for _, grant := range all {
			if grant.HasExpired(c.Now()) || !grant.Reaches(upstream.Name) {
				continue
			}
			if err := check(grant, upstream); err != nil {
				return err
			}
		}
	}
	return nil
}
