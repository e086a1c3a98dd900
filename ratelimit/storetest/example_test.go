package storetest_test

import (
	"testing"

	"github.com/toolbailiff/bailiff/ratelimit"
	"github.com/toolbailiff/bailiff/ratelimit/storetest"
)

func Example() {
	// In a test file, this is func TestMyStore(t *testing.T).
	_ = func(t *testing.T) {
		storetest.Run(t, func(_ *testing.T, config storetest.Config) ratelimit.Store {
			return ratelimit.NewMemory(
				ratelimit.WithMaxCounters(config.MaxCounters),
				ratelimit.WithMaxCountersPerOwner(config.MaxCountersPerOwner),
				ratelimit.WithValueCaps(config.ValueCaps))
		})
	}
}
