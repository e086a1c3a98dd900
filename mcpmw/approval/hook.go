package approval

import (
	"context"
	"time"
)

// An Event is something that has happened to a request.
type Event struct {
	Type EventType
	Time time.Time
	// By is the approver, or "" for [EventRaised].
	By string
	// Request has the arguments, which a hook must not modify.
	Request Request
}

// An EventType says what happened.
type EventType string

// A retry that joins a request raises nothing, and expiry is no event.
const (
	EventRaised    EventType = "raised"
	EventApproved  EventType = "approved"
	EventDenied    EventType = "denied"
	EventWithdrawn EventType = "withdrawn"
)

// WithHook adds a function that is told of each request that this queue raises,
// decides or withdraws, once the store has the change. What other processes do to
// a shared store goes to their hooks. It is called concurrently, on the path of
// the call or the verdict, so it must not block. It panics if hook is nil.
func WithHook(hook func(context.Context, Event)) Option {
	if hook == nil {
		panic("approval: WithHook was given nil")
	}
	return func(c *config) { c.hooks = append(c.hooks, hook) }
}

func (q *Queue) announce(ctx context.Context, e Event) {
	for _, hook := range q.hooks {
		hook(context.WithoutCancel(ctx), e)
	}
}
