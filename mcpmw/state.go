package mcpmw

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"time"

	"github.com/toolbailiff/bailiff/internal/rawjson"
	"github.com/toolbailiff/bailiff/internal/wire/jsonrpc"
	"github.com/toolbailiff/bailiff/policy"
	"github.com/toolbailiff/bailiff/ratelimit"
)

const (
	// continuationLifetime is how long a client has to answer a tool's question.
	continuationLifetime = 30 * time.Minute
	// maxContinuedFor bounds all the rounds of a call together. Without it, what
	// was paid for or approved once could be kept for any later day.
	maxContinuedFor = 2 * time.Hour
)

// A callState travels through the client, signed, as a call's requestState. It
// stands either for the guard's own question, or for a call that was admitted
// and that its tool continues.
type callState struct {
	ID      string    `json:"id"`
	Issued  time.Time `json:"issued"`
	Expires time.Time `json:"expires"`
	// Replica names the only guard that can spend the state, if its store is its own.
	Replica string `json:"replica,omitempty"`

	Admitted *admittedCall `json:"admitted,omitempty"`
}

// admittedCall is what a continued call keeps from its first round.
type admittedCall struct {
	ToolState  string    `json:"state,omitempty"`
	ApprovalID string    `json:"approval,omitempty"`
	ApprovedBy string    `json:"by,omitempty"`
	Note       string    `json:"note,omitempty"` // the approver's, for the agent
	Deadline   time.Time `json:"deadline"`       // of its last round
	ChargedAt  time.Time `json:"at,omitzero"`
	// Charges is keyed by counterTag, so that the client learns no counter's name.
	Charges map[string]paidCharge `json:"charges,omitempty"`
}

type paidCharge struct {
	Recorded ratelimit.Amount `json:"recorded,omitempty"`
	Refund   ratelimit.Amount `json:"refund,omitempty"`
	Receipt  int64            `json:"receipt,omitempty"`
}

func counterTag(key ratelimit.Key) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", []string{
		key.Namespace, key.Kind, key.Name, key.Subject, key.Session, key.Partition, key.Window.String(),
	}))
	return hex.EncodeToString(sum[:12])
}

// callDigest is what states and approvals are bound to: the server, the grant,
// the tool and the exact arguments.
func (g *Guard) callDigest(grant string, kind policy.Kind, tool string, arguments []byte) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %s%q %x", g.server, grant, kind, tool, rawjson.Digest(arguments)))
	return hex.EncodeToString(sum[:])
}

func (a *admission) digest() string {
	return a.guard.callDigest(a.call.Caller.Grant, a.call.Kind, a.call.Tool, a.call.Arguments)
}

// issueState signs a state for the call with this digest.
func (g *Guard) issueState(digest string, lifetime time.Duration, admitted *admittedCall) (string, error) {
	now := g.now()
	if admitted != nil {
		if admitted.Deadline.IsZero() {
			admitted.Deadline = now.Add(maxContinuedFor)
		}
		lifetime = min(lifetime, admitted.Deadline.Sub(now))
	}
	return g.sealer.Seal(digest, callState{ID: rand.Text(), Issued: now, Expires: now.Add(lifetime), Replica: g.replica, Admitted: admitted})
}

// resume takes up the state that came with the call, if any did.
func (a *admission) resume() *Violation {
	state, err := a.guard.sealer.Open(a.digest(), a.adapter.requestState)
	if err != nil {
		return &Violation{Code: policy.InvalidCall, Reason: "The requestState was not issued for this call.", cause: err, rpcCode: jsonrpc.CodeInvalidParams}
	}
	a.state = &state
	if !a.guard.now().Before(state.Expires) {
		if state.continues() {
			return &Violation{Code: policy.InvalidCall, Reason: "The requestState has expired. Start the call again."}
		}
		return &Violation{Code: policy.ApprovalRequired, Reason: "The approval came too late. Start the call again."}
	}
	if state.continues() && state.Admitted.ApprovalID != "" {
		a.consent = &consent{id: state.Admitted.ApprovalID, by: state.Admitted.ApprovedBy}
	}
	return nil
}

// continues reports whether s, which may be nil, belongs to an admitted call.
func (s *callState) continues() bool { return s != nil && s.Admitted != nil }

// spendsState reports whether the call's state must be used up. Replaying a
// call that costs nothing gains nothing, so that one stays off the store.
func (a *admission) spendsState() bool {
	d := &a.decision
	return a.state.continues() &&
		(d.Code == policy.ApprovalRequired || d.Allowed() && len(d.Charges)+len(d.OnSuccess)+len(d.Values) > 0)
}

// checkReplica refuses a call that would spend a state of which this guard's
// store cannot tell whether it has been spent.
func (a *admission) checkReplica() *Violation {
	if a.state.Replica == a.guard.replica || a.state.continues() && !a.spendsState() {
		return nil
	}
	return a.guard.unavailable("The call cannot be continued on this replica of the server. Start it again.",
		errors.New("a call with a limit, a history or an approval went on at another replica: replicas need a shared store (WithStore) for that"))
}

// ownRecords returns what a continued call itself added to a history in its
// first round. A call is not part of its own past.
func (s *callState) ownRecords(history *policy.Charge, now time.Time) ratelimit.Amount {
	if !s.continues() || now.Sub(s.Admitted.ChargedAt) >= history.Key.Window.Length() {
		return 0
	}
	return s.Admitted.Charges[counterTag(history.Key)].Recorded
}

// recheck turns a history charge into the check that a continued call makes of
// it, which records nothing.
func (s *callState) recheck(history *policy.Charge, now time.Time) ratelimit.Charge {
	own := s.ownRecords(history, now)
	check := ratelimit.Charge{Key: history.Key, Max: min(history.Max-history.Amount+own, ratelimit.MaxAmount)}
	if history.Min > 0 {
		check.Min = history.Min + own
	}
	return check
}
