package mcpmw

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"

	"github.com/toolbailiff/bailiff/internal/display"
	"github.com/toolbailiff/bailiff/internal/display/jsonview"
	"github.com/toolbailiff/bailiff/internal/rawjson"
	"github.com/toolbailiff/bailiff/mcpmw/approval"
	"github.com/toolbailiff/bailiff/policy"
)

const (
	// questionID is the key of the guard's question in inputRequests.
	questionID = "bailiff_approval"
	// answerSchema asks for an explicit yes, which a client that accepts every
	// form unread does not give.
	answerSchema = `{"type":"object","properties":{"approve":{"type":"boolean","title":"Approve this call"}},"required":["approve"]}`
)

// askClient puts the call to the client's user. If answered is false, the
// client could not be asked.
func (a *admission) askClient(ctx context.Context) (refusal *Violation, answered bool) {
	switch {
	case a.state != nil && !a.state.continues():
		verdict := verdictOf(rawjson.Member(a.adapter.inputResponses, questionID))
		return a.accept(verdict, consent{id: a.state.ID, lifetime: a.state.Expires.Sub(a.state.Issued)}), true

	// A continued call cannot take another round trip without losing the answers to its tool.
	case a.adapter.roundTrip && a.state == nil:
		state, err := a.guard.issueState(a.digest(), a.guard.approvalTimeout, nil)
		if err != nil {
			a.guard.report(fmt.Errorf("asking the client: %w", err))
			return nil, false
		}
		refusal = a.pending("The user is being asked.")
		refusal.requestState = state
		refusal.inputRequests = fmt.Appendf(nil, `{%q:{"method":"elicitation/create","params":%s}}`, questionID, a.question(ctx))
		return refusal, true

	case a.adapter.elicit != nil:
		elicit, question := a.adapter.elicit, a.question(ctx)
		verdict, err := a.wait(ctx, a.guard.approvalTimeout, func(ctx context.Context) (approval.Verdict, error) {
			result, err := elicit(ctx, question)
			return verdictOf(result), err
		})
		if err != nil {
			return nil, false
		}
		return a.accept(verdict, consent{id: rand.Text()}), true
	}
	return nil, false
}

// question returns the parameters of elicitation/create. It shows the arguments
// whole, since the part that is cut off could be the one that matters, and laid
// out anew, since the agent could bury that part in white space or escapes.
func (a *admission) question(ctx context.Context) json.RawMessage {
	labels := map[policy.Kind]string{policy.KindTool: "Tool", policy.KindResource: "Resource", policy.KindPrompt: "Prompt"}
	heading := fmt.Sprintf("Approve this call?\n\n%s: %q\nReason: %s\nArguments: ", labels[a.call.Kind], a.call.Tool, a.reasonForApprover(ctx))
	message := display.Block(heading) + jsonview.Join(jsonview.JSON(a.argumentsToShow()))
	return fmt.Appendf(nil, `{"message":%s,"requestedSchema":%s}`, rawjson.Quote(message), answerSchema)
}

// verdictOf reads an elicitation result. Anything but a clear yes is a no.
func verdictOf(result json.RawMessage) approval.Verdict {
	action, _ := rawjson.String(rawjson.Member(result, "action"))
	approve := rawjson.Member(result, "content", "approve")
	return approval.Verdict{Approved: action == "accept" && string(approve) == "true", By: "client"}
}
