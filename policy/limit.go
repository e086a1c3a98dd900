package policy

import (
	"fmt"

	"github.com/toolbailiff/bailiff/ratelimit"
)

// A limit is a compiled entry of limits, or a rate_limit.
type limit struct {
	pointer string
	onDeny  string
	max     ratelimit.Amount
	window  ratelimit.Window
}

func (l *limit) reason() string {
	if l.onDeny != "" {
		return l.onDeny
	}
	return fmt.Sprintf("The limit of %v per %v has been reached.", l.max, l.window)
}
