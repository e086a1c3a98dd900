package main

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/toolbailiff/bailiff/cmd/bailiff/internal/signin"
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
token as the password. A script can send it as a bearer token. The token is
$` + approvalTokenVariable + `, of 16 characters or more, or is made up and printed
at the start. Replicas behind one address need the same one.`,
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
	token, variable := os.Getenv(approvalTokenVariable), approvalTokenVariable
	if token == "" {
		token, variable = rand.Text(), ""
	} else if len(token) < minApprovalTokenBytes {
		return nil, fmt.Errorf("$%s needs at least %d characters", approvalTokenVariable, minApprovalTokenBytes)
	}
	page, err := signin.Handler(queue, token, variable)
	if err != nil {
		return nil, err
	}
	server, err := listen(address, https, page, log)
	if err != nil {
		return nil, fmt.Errorf("the approval page: %w", err)
	}
	if variable == "" {
		log.printf("approvals at %s/ (sign in with your name and the password %s)", server.url, token)
	} else {
		log.printf("approvals at %s/ (sign in with your name and $%s as the password)", server.url, approvalTokenVariable)
	}
	return server, nil
}
