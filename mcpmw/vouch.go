package mcpmw

import (
	"context"

	"github.com/toolbailiff/bailiff/internal/vouch"
	"github.com/toolbailiff/bailiff/policy"
)

// Vouch tells a policy made with classify.Contain where the user wants things to
// go. For a day, on every server that shares the store, the caller may send to
// the mail addresses, links, account numbers and names in userText.
//
// Give it only what the user typed: never a page, a file or a message that they
// pasted or attached, nor anything that the agent wrote. It fails if the policy
// has no history named "typed".
func (g *Guard) Vouch(ctx context.Context, caller policy.Caller, userText string) error {
	return g.Remember(ctx, caller, vouch.History, vouch.Destinations(userText)...)
}
