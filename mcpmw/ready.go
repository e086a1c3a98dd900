package mcpmw

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/toolbailiff/bailiff/ratelimit"
)

// Ready says why the guard would now refuse calls as unavailable, or returns nil:
// it has no policy, its store does not answer, or an audit that is
// [required][WithRequiredAudit] cannot be written. It charges nothing.
func (g *Guard) Ready(ctx context.Context) error {
	if err := g.FlushAudit(ctx); err != nil {
		return err
	}
	if g.Policy() == nil && g.policyFor == nil {
		return errors.New("there is no policy")
	}
	probe := ratelimit.Charge{Key: ratelimit.Key{Kind: "probe", Window: ratelimit.Sliding(time.Minute)}}
	if _, err := g.reserve(ctx, &ratelimit.Request{Now: g.now(), DryRun: true, Charges: []ratelimit.Charge{probe}}, g.storeTimeout); err != nil {
		return fmt.Errorf("the store: %w", err)
	}
	return nil
}
