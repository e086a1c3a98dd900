package main

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/toolbailiff/bailiff/internal/state"
	"github.com/toolbailiff/bailiff/mcpmw/approval"
)

const (
	approvalTokenVariable  = "BAILIFF_APPROVAL_TOKEN"
	minApprovalTokenBytes  = 16
	defaultApprovalAddress = "127.0.0.1:8081"
)

func newApprovalsServeCommand(where *stateFlag) *cobra.Command {
	var (
		address string
		https   tlsFlags
		hook    webhookFlags
	)
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve the approval page for every proxy that shares the state",
		Long: `Serve the approval page for every proxy that shares the state.

The browser asks for your name, which goes into the audit record, and for the
token as the password. The token is $` + approvalTokenVariable + `, or is made up
and printed at the start.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := hook.check(cmd); err != nil {
				return err
			}
			log := newLogger(cmd.ErrOrStderr())
			st, err := state.OpenExisting(where.location(), hook.hook())
			if errors.Is(err, state.ErrNoFile) {
				log.printf("no proxy has used %s yet: give it the same --state", where.location())
				st, err = state.Open(where.location(), hook.hook())
			}
			if err != nil {
				return err
			}
			defer st.Close()
			ctx, stop := untilSignalled(cmd.Context())
			defer stop()
			page, err := listenForApprovals(address, https, st.Queue, log)
			if err != nil {
				return err
			}
			hook.start(page, log)
			defer hook.stop()
			return page.serve(ctx, pageGrace)
		},
	}
	cmd.Flags().StringVar(&address, "listen", defaultApprovalAddress, "the `address`; with no host, loopback")
	https.addTo(cmd)
	hook.addTo(cmd)
	return cmd
}

// listenForApprovals opens the approval page's own address.
func listenForApprovals(address string, https tlsFlags, queue *approval.Queue, log *logger) (*httpServer, error) {
	given := os.Getenv(approvalTokenVariable)
	if given != "" && len(given) < minApprovalTokenBytes {
		return nil, fmt.Errorf("$%s needs at least %d characters", approvalTokenVariable, minApprovalTokenBytes)
	}
	token := cmp.Or(given, rand.Text())
	page, err := newApprovalPage(queue, token)
	if err != nil {
		return nil, err
	}
	server, err := listen(address, https, page, log)
	if err != nil {
		return nil, fmt.Errorf("the approval page: %w", err)
	}
	if given == "" {
		log.printf("approvals at %s/ (sign in with your name and the password %s)", server.url, token)
	} else {
		log.printf("approvals at %s/ (sign in with your name and $%s as the password)", server.url, approvalTokenVariable)
	}
	return server, nil
}

// newApprovalPage puts the queue's page behind a token. A browser gives it by
// Basic authentication: a URL would keep it in the history, and a cookie would
// go to every other port of the host.
func newApprovalPage(queue *approval.Queue, token string) (http.Handler, error) {
	want := sha256.Sum256([]byte(token))
	authorize := func(r *http.Request) (string, error) {
		name, secret, isBasic := r.BasicAuth()
		if !isBasic {
			secret, _ = strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
		}
		if got := sha256.Sum256([]byte(secret)); subtle.ConstantTimeCompare(got[:], want[:]) != 1 {
			return "", approval.Challenge(`Basic realm="Bailiff approvals: your name, and the token as the password", charset="UTF-8"`)
		}
		return cmp.Or(strings.TrimSpace(name), "token holder"), nil
	}
	return queue.Handler(authorize, approval.WithSignInHint("Give your own name, for the audit record. The password is the token: $"+
		approvalTokenVariable+", or the one that bailiff printed when it started."))
}
