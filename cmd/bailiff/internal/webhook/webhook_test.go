package webhook

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/mcpmw/approval"
	"github.com/toolbailiff/bailiff/policy"
)

type transport func(*http.Request) (*http.Response, error)

func (f transport) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

var raised = approval.Event{Type: approval.EventRaised, Request: approval.Request{
	ID: "R1", Server: "bank", Grant: "ci", Tool: "pay", Arguments: []byte(`{"iban":"DE02"}`), Digest: "d1g3st",
}}

func TestRetriesAreBounded(t *testing.T) {
	for _, c := range []struct {
		statuses []int
		at       []int // seconds
		failure  string
	}{
		{[]int{204}, []int{0}, ""},
		{[]int{429, 200}, []int{0, 30}, ""},
		{[]int{500, 0, 503, 0}, []int{0, 1, 5, 21}, "refused"},
		{[]int{404}, []int{0}, "it answered 404"},
		{[]int{307}, []int{0}, "it answered 307"},
	} {
		synctest.Test(t, func(t *testing.T) {
			var at []int
			var failure string
			start, bodies := time.Now(), map[string]bool{}
			s := Start(Config{URL: "http://127.0.0.1/hush", Report: func(err error) { failure = err.Error() }, Transport: transport(func(r *http.Request) (*http.Response, error) {
				body, _ := io.ReadAll(r.Body)
				bodies[string(body)], at = true, append(at, int(time.Since(start).Seconds()))
				response := &http.Response{StatusCode: c.statuses[len(at)-1], Header: http.Header{"Location": {"/other"}}, Body: http.NoBody}
				switch response.StatusCode {
				case 0:
					return nil, errors.New("refused")
				case http.StatusTooManyRequests:
					response.Header.Set("Retry-After", "3600")
				}
				return response, nil
			})})
			s.Send(raised)
			s.Close(time.Hour)
			assert.Equal(t, c.at, at)
			assert.Len(t, bodies, 1)
			assert.Equal(t, c.failure, strings.TrimPrefix(failure, "the webhook was not told that R1 was raised: "))
		})
	}
}

func TestAStalledReceiverDelaysNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lost := make(chan error, 2*backlog)
		s := Start(Config{URL: "http://127.0.0.1/", Report: func(err error) { lost <- err }, Transport: transport(func(r *http.Request) (*http.Response, error) {
			<-r.Context().Done()
			return nil, r.Context().Err()
		})})
		start := time.Now()
		for range 1 + backlog + 10 {
			s.Send(raised)
			synctest.Wait()
		}
		assert.Len(t, lost, 10)
		s.Close(time.Second)
		assert.Equal(t, time.Second, time.Since(start))
		assert.Len(t, lost, 1+backlog+10)
	})
}

func encode(t *testing.T, values bool, e approval.Event) (body string, m message) {
	data, err := (&Sender{config: Config{Page: "https://ops.example/approvals/", Values: values}}).encode("E1", e)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(data, &m))
	return string(data), m
}

func TestTheMessage(t *testing.T) {
	body, m := encode(t, false, raised)
	assert.Equal(t, "pay", m.Request.Tool)
	assert.NotRegexp(t, "DE02|d1g3st", body)
	assert.Equal(t, "Approval is needed for a call to `pay` by `ci` on `bank`. <https://ops.example/approvals/?id=R1|Open the request>", m.Text)

	odd := raised
	odd.Type, odd.By, odd.Request.Tool = approval.EventDenied, "@here", "`<!channel>\n<http://a.example|b> &\u202e"+strings.Repeat("x", 5000)
	body, m = encode(t, true, odd)
	assert.Contains(t, body, "DE02")
	assert.Less(t, len(body), 3000)
	assert.Equal(t, "`[@]here` denied a call to `'&lt;!channel&gt;\ufffd&lt;http[:]//a[.]example|b&gt; &amp;\ufffd"+strings.Repeat("x", 45)+
		"…` by `ci` on `bank`. <https://ops.example/approvals/?id=R1|Open the request>", m.Text)
}

func TestAResourcesURIIsAValue(t *testing.T) {
	p, err := policy.Parse([]byte(`{"version": "1", "default": "deny",
		"resources": {"default": "deny", "rules": {"file:///*": {"action": "require_approval"}}}}`))
	require.NoError(t, err)
	var held approval.Event
	guard, err := mcpmw.New(p, mcpmw.WithApprovalQueue(approval.NewQueue(approval.WithHook(func(_ context.Context, e approval.Event) { held = e }))))
	require.NoError(t, err)
	_, err = guard.Admit(t.Context(), policy.Call{Kind: policy.KindResource, Tool: "file:///hush"})
	require.Error(t, err)
	held.Request.Reason += " The latest untrusted came from file:///hush."

	body, m := encode(t, false, held)
	assert.NotContains(t, body, "hush")
	assert.Contains(t, m.Text, "a request for a resource by `anonymous`")
	_, m = encode(t, true, held)
	assert.Equal(t, "file:///hush", m.Request.Tool)
	assert.Equal(t, held.Request.Reason, m.Request.Reason)
	assert.NotContains(t, m.Text, "hush")
}
