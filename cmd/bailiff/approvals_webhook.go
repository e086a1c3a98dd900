package main

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/toolbailiff/bailiff/cmd/bailiff/internal/webhook"
	"github.com/toolbailiff/bailiff/mcpmw/approval"
)

const (
	webhookVariable       = "BAILIFF_APPROVAL_WEBHOOK"
	webhookSecretVariable = "BAILIFF_WEBHOOK_SECRET"
	minWebhookSecretBytes = 16
	webhookGrace          = 5 * time.Second
)

// webhookFlags belong to every command that raises or decides requests.
type webhookFlags struct {
	url, page string
	values    bool

	sender *webhook.Sender
}

func (f *webhookFlags) addTo(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.url, "approval-webhook", "", "post requests and verdicts to this `URL`, signed with $"+webhookSecretVariable+"\n(default $"+webhookVariable+", which suits a URL that is a secret)")
	flags.BoolVar(&f.values, "approval-webhook-values", false, "send the webhook the arguments, a resource's URI and the reason")
	flags.StringVar(&f.page, "approval-url", "", "the `URL` at which approvers reach the page, for the webhook's links\n(default this command's page, or http://"+defaultApprovalAddress+"/)")
}

func (f *webhookFlags) target() string { return cmp.Or(f.url, os.Getenv(webhookVariable)) }

func (f *webhookFlags) check(cmd *cobra.Command) error {
	page, isURL := parseHTTPURL(f.page)
	switch _, targetIsURL := parseHTTPURL(f.target()); {
	case f.target() == "" && (f.values || f.page != ""):
		return usageErrorf(cmd, "--approval-webhook-values and --approval-url need --approval-webhook")
	case f.target() == "":
		return nil
	case !targetIsURL:
		return usageErrorf(cmd, "the approval webhook is not an http:// or https:// URL")
	case f.page != "" && (!isURL || page.User != nil || page.RawQuery != "" || page.Fragment != ""):
		return usageErrorf(cmd, "--approval-url must be an http:// or https:// URL with no password, query or fragment")
	case len(os.Getenv(webhookSecretVariable)) < minWebhookSecretBytes:
		return fmt.Errorf("the approval webhook is signed with $%s, which needs at least %d characters", webhookSecretVariable, minWebhookSecretBytes)
	}
	return nil
}

func parseHTTPURL(text string) (*url.URL, bool) {
	u, err := url.Parse(text)
	return u, err == nil && u.Host != "" && (u.Scheme == "http" || u.Scheme == "https")
}

// hook is the queue's option. No event may come before start.
func (f *webhookFlags) hook() approval.Option {
	return approval.WithHook(func(_ context.Context, e approval.Event) {
		if f.sender != nil {
			f.sender.Send(e)
		}
	})
}

// start begins to deliver, if there is a webhook. page is this command's own, or nil.
func (f *webhookFlags) start(page *httpServer, log *logger) {
	if f.target() == "" {
		return
	}
	address := "http://" + defaultApprovalAddress
	if page != nil {
		address = page.url
	}
	f.sender = webhook.Start(webhook.Config{
		URL: f.target(), Secret: os.Getenv(webhookSecretVariable), Page: cmp.Or(f.page, address+"/"), Values: f.values, Report: log.reporter(""),
	})
}

func (f *webhookFlags) stop() {
	if f.sender != nil {
		f.sender.Close(webhookGrace)
	}
}
