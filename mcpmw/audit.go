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

// A Record is the audit trail of one tools/call request. It is made when the
// request is refused or, if it ran, when its ticket is settled.
type Record struct {
	// Time is when the request arrived, and Duration how long it took from then.
	Time     time.Time     `json:"time"`
	Duration time.Duration `json:"duration_ns"`

	Server  string `json:"server,omitempty"`
	Grant   string `json:"grant"`
	Session string `json:"session,omitempty"`
	Tool    string `json:"tool"`
	// Inner names the calls that the tool forwards.
	Inner []string `json:"inner,omitempty"`
	// ArgumentKeys holds the first 64 top-level keys, each cut to 128 bytes.
	ArgumentKeys []string `json:"argument_keys,omitempty"`
	// Arguments is set only under [WithAuditValues], and not for arguments over
	// the size limit. Ones that are not valid JSON are given as a JSON string.
	Arguments json.RawMessage `json:"arguments,omitempty"`

	// Allowed is the decision. If it is false, Code, Rule and Reason say why.
	Allowed      bool        `json:"allowed"`
	Code         policy.Code `json:"code,omitempty"`
	Rule         string      `json:"rule,omitempty"`
	Reason       string      `json:"reason,omitempty"`
	PolicyDigest string      `json:"policy_digest,omitempty"`
	// Shadow marks a call that was not allowed, and ran because of [WithShadow].
	Shadow bool `json:"shadow,omitempty"`
	// FailedOpen marks a call that ran uncounted because of [WithLimitsFailOpen].
	FailedOpen bool `json:"failed_open,omitempty"`

	ApprovalID string `json:"approval_id,omitempty"`
	ApprovedBy string `json:"approved_by,omitempty"`
	DeniedBy   string `json:"denied_by,omitempty"`

	// Outcome is "" for a call that did not run.
	Outcome Outcome `json:"outcome,omitempty"`
}

// A Sink receives audit records. Audit is called concurrently, on the path of
// the call, so it should be quick. It may keep the record but not modify its
// slices. An error or a panic is reported to the guard's error handler, and
// changes no decision.
type Sink interface {
	Audit(ctx context.Context, record Record) error
}

// newRecord starts the record of a call, or returns nil if nobody would get it.
func (g *Guard) newRecord(call *policy.Call) *Record {
	if len(g.sinks) == 0 {
		return nil
	}
	return g.recordOf(call)
}

func (g *Guard) recordOf(call *policy.Call) *Record {
	record := &Record{
		Time:    g.now(),
		Server:  g.server,
		Grant:   call.Caller.Grant,
		Session: shorten(call.Caller.Session, maxNameBytes),
		Tool:    shorten(call.Tool, maxNameBytes),
	}
	if len(call.Arguments) == 0 || len(call.Arguments) > g.maxArgumentBytes {
		return record
	}
	for _, key := range rawjson.Keys(call.Arguments, maxAuditedKeys) {
		record.ArgumentKeys = append(record.ArgumentKeys, shorten(key, maxAuditedKeyBytes))
	}
	if g.auditValues {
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
	record.Allowed = refusal == nil
	if refusal != nil {
		record.refuse(refusal)
		record.Shadow = a.guard.shadow
	}
	if a.consent != nil {
		record.ApprovalID, record.ApprovedBy = a.consent.id, a.consent.by
	}
}

// audit finishes a record, which may be nil, and hands it to every sink.
func (g *Guard) audit(ctx context.Context, record *Record) {
	if record == nil {
		return
	}
	record.Duration = g.now().Sub(record.Time)
	ctx = context.WithoutCancel(ctx)
	for _, sink := range g.sinks {
		g.auditTo(ctx, sink, record)
	}
}

func (g *Guard) auditTo(ctx context.Context, sink Sink, record *Record) {
	defer g.reportPanic("auditing a call")
	if err := sink.Audit(ctx, *record); err != nil {
		g.report(fmt.Errorf("auditing a call: %w", err))
	}
}
