package mailer

import (
	"context"
	_ "embed"
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/mcpmw/mcptest"
	"github.com/toolbailiff/bailiff/policy"
)

//go:embed policy.json
var policyJSON []byte

func TestPolicy(t *testing.T) {
	mcptest.Run(t, "policy.test.json")
}

func TestTwoMailsAnHour(t *testing.T) {
	p, err := policy.Parse(policyJSON)
	require.NoError(t, err)
	clock := mcptest.NewClock(time.Now())
	var audit mcptest.Recorder
	guard, err := mcpmw.New(p, mcpmw.WithClock(clock.Now), mcpmw.WithAudit(&audit))
	require.NoError(t, err)

	var outbox Outbox
	send := mcpmw.Wrap(guard, func(_ context.Context, mail Mail) (policy.Call, error) {
		arguments, err := json.Marshal(mail)
		return policy.Call{Tool: "send_mail", Arguments: arguments}, err
	}, outbox.Send)

	for range 3 {
		_, err = send(t.Context(), Mail{To: "ops@example.com"})
	}
	require.ErrorIs(t, err, mcpmw.ErrPolicyViolation)
	require.Len(t, outbox.Sent, 2)
	require.Equal(t, policy.RateLimited, audit.Records()[2].Code)

	clock.Advance(time.Hour)
	_, err = send(t.Context(), Mail{To: "ops@example.com"})
	require.NoError(t, err)
}
