package mcpmw

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"time"
	"unicode/utf8"

	"github.com/toolbailiff/bailiff/internal/rawjson"
	"github.com/toolbailiff/bailiff/policy"
)

// A record holds at most this much of the arguments' keys.
const (
	maxAuditedKeys     = 64
	maxAuditedKeyBytes = 128
)

// A Record is the audit trail of one request that is judged. It is made when the
// request is refused or, if it ran, when its ticket is settled.
type Record struct {
	// Time is when the request arrived, and Duration how long it took from then.
	Time     time.Time     `json:"time"`
	Duration time.Duration `json:"duration_ns"`

	Server  string `json:"server,omitempty"`
	Grant   string `json:"grant"`
	Session string `json:"session,omitempty"`
	// RequestID is the request's JSON-RPC id, where the adapter can see it.
	RequestID string `json:"request_id,omitempty"`
	// Kind says whether Tool names a tool, a resource or a prompt. CheckOnly marks
	// a subscription or a completion.
	Kind      policy.Kind `json:"kind,omitempty"`
	CheckOnly bool        `json:"check_only,omitempty"`
	Tool      string      `json:"tool"`
	// Inner names the calls that the tool forwards.
	Inner []string `json:"inner,omitempty"`
	// ArgumentKeys holds the first 64 top-level keys, each cut to 128 bytes.
	ArgumentKeys []string `json:"argument_keys,omitempty"`
	// Arguments is set only under [WithAuditValues] or [WithAuditRedactedValues],
	// and not for arguments over the size limit. Under the first, ones that are not
	// valid JSON are given as a JSON string.
	Arguments json.RawMessage `json:"arguments,omitempty"`

	// Allowed is the decision on the request. If it is false, or the result is
	// withheld, Code, Rule and Reason say why.
	Allowed      bool        `json:"allowed"`
	Code         policy.Code `json:"code,omitempty"`
	Rule         string      `json:"rule,omitempty"`
	Reason       string      `json:"reason,omitempty"`
	PolicyDigest string      `json:"policy_digest,omitempty"`
	// Shadow marks a call that was not allowed, or a result that was to be withheld
	// or redacted, which [WithShadow] let through all the same.
	Shadow bool `json:"shadow,omitempty"`
	// FailedOpen marks a call that ran uncounted because of [WithLimitsFailOpen].
	FailedOpen bool `json:"failed_open,omitempty"`

	ApprovalID string `json:"approval_id,omitempty"`
	ApprovedBy string `json:"approved_by,omitempty"`
	DeniedBy   string `json:"denied_by,omitempty"`

	// Outcome is "" for a call that did not run.
	Outcome Outcome `json:"outcome,omitempty"`

	// ResultBytes is the size of the result's JSON as the server sent it. It is 0
	// if the adapter had no reason to encode the result.
	ResultBytes int `json:"result_bytes,omitempty"`
	// Redacted counts, by kind, what was taken out of all that the call sent.
	Redacted map[string]int `json:"redacted,omitempty"`
	// Withheld marks a call that ran, and whose result the agent did not get.
	Withheld bool `json:"withheld,omitempty"`
	// Late marks a further record of a request, made because a result that came
	// afterwards, such as that of its task, was redacted, withheld or left uncounted.
	Late bool `json:"late,omitempty"`
}

// A Sink receives audit records. Audit is called concurrently, on the path of
// the call, so it should be quick. It may keep the record but not modify its
// slices or its map. An error or a panic is reported to the guard's error handler,
// and changes no decision unless [WithRequiredAudit] is set.
type Sink interface {
	Audit(ctx context.Context, record Record) error
}

// newRecord starts the record of a call, or returns nil if nobody would get it.
func (g *Guard) newRecord(call *policy.Call, requestID string) *Record {
	if len(g.sinks) == 0 {
		return nil
	}
	record := &Record{
		Time:    g.now(),
		Server:  g.server,
		Grant:   call.Caller.Grant,
		Session: shorten(call.Caller.Session, maxNameBytes),
		Tool:    shorten(call.Tool, maxNameBytes),

		RequestID: shorten(requestID, maxAuditedKeyBytes),
		Kind:      call.Kind,
		CheckOnly: call.CheckOnly,
	}
	if len(call.Arguments) == 0 || len(call.Arguments) > g.maxArgumentBytes {
		return record
	}
	for _, key := range rawjson.Keys(call.Arguments, maxAuditedKeys) {
		record.ArgumentKeys = append(record.ArgumentKeys, shorten(key, maxAuditedKeyBytes))
	}
	if g.auditRedacted {
		record.Arguments = bytes.Clone(policy.RedactSecrets(call.Arguments))
	} else if g.auditValues {
		record.Arguments = bytes.Clone(call.Arguments)
		if !json.Valid(call.Arguments) || !utf8.Valid(call.Arguments) {
			record.Arguments = rawjson.Quote(string(call.Arguments))
		}
	}
	return record
}

func (r *Record) refuse(v *Violation) {
	r.Code, r.Rule, r.Reason, r.ApprovalID = v.Code, v.Rule, v.Reason, v.ApprovalID
}

func (a *admission) recordDecision(refusal *Violation) {
	record := a.record
	record.PolicyDigest = a.policy.Digest()
	for _, name := range a.decision.Inner {
		record.Inner = append(record.Inner, shorten(name, maxNameBytes))
	}
	record.Allowed, record.FailedOpen = refusal == nil, a.failedOpen
	if refusal != nil {
		record.refuse(refusal)
		record.Shadow = a.guard.shadow
	}
	if a.consent != nil {
		record.ApprovalID, record.ApprovedBy = a.consent.id, a.consent.by
	}
}

// auditResult audits how a call that ran has ended.
func (t *Ticket) auditResult(ctx context.Context, outcome Outcome, resultBytes int, withheld *Violation, late bool) {
	notes := t.awaited.takeNotes()
	changed := withheld != nil || notes.redacted != nil
	if t.record == nil || late && !changed && !notes.failedOpen {
		return
	}
	record := *t.record
	record.Outcome, record.ResultBytes, record.Redacted, record.Late = outcome, resultBytes, notes.redacted, late
	record.FailedOpen = record.FailedOpen || notes.failedOpen
	record.Shadow = record.Shadow || changed && t.guard.shadow
	if withheld != nil {
		record.Withheld, record.Code, record.Rule, record.Reason = true, withheld.Code, withheld.Rule, withheld.Reason
	}
	t.guard.audit(ctx, &record)
}

// audit finishes a record, which may be nil, and hands it to every sink.
func (g *Guard) audit(ctx context.Context, record *Record) {
	if record == nil {
		return
	}
	record.Duration = g.now().Sub(record.Time)
	ctx = context.WithoutCancel(ctx)
	for _, sink := range g.sinks {
		if err := auditTo(ctx, sink, *record); err != nil {
			if g.backlog != nil {
				g.backlog.add(sink, *record)
			}
			g.report(fmt.Errorf("auditing a call: %w", err))
		}
	}
}

func auditTo(ctx context.Context, sink Sink, record Record) (err error) {
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("panic: %v", r)
		}
	}()
	return sink.Audit(ctx, record)
}
