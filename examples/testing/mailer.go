// Package mailer shows, in its tests, how to test a policy and a guarded
// handler: go test -v ./examples/testing
package mailer

import "context"

// A Mail is the request of the send_mail tool.
type Mail struct {
	To string `json:"to"`
}

// An Outbox keeps the mail that was sent.
type Outbox struct{ Sent []Mail }

// Send is the handler of the send_mail tool.
func (o *Outbox) Send(_ context.Context, mail Mail) (string, error) {
	o.Sent = append(o.Sent, mail)
	return "sent", nil
}
