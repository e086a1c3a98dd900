package mcpgo

import (
	"context"
	"errors"
	"sync"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/mcpmw/internal/adapt"
)

// withRedaction runs a handler so that what it sends to its client is redacted.
// mcp-go has no hook for that, so the handler is given a session of the guard's.
func withRedaction[R any](ctx context.Context, ticket *mcpmw.Ticket, handler func(context.Context) (*R, error)) (*R, error) {
	if !ticket.JudgesResult() {
		return handler(ctx)
	}
	session := server.ClientSessionFromContext(ctx)
	if session == nil {
		return handler(ctx)
	}
	s := &redactingSession{ClientSession: session, ticket: ticket, notifications: make(chan mcp.JSONRPCNotification, 100)}
	returned := make(chan struct{})
	var forwarder sync.WaitGroup
	forwarder.Go(func() { s.forward(ctx, returned) })
	defer forwarder.Wait()
	defer close(returned)

	inner := server.ServerFromContext(ctx).WithContext(ctx, s)
	if s.sampler = server.InProcessSamplingHandlerFromContext(ctx); s.sampler != nil {
		inner = server.WithInProcessSamplingHandler(inner, s)
	}
	return handler(inner)
}

// A redactingSession stands in for a session during one call.
type redactingSession struct {
	server.ClientSession
	ticket        *mcpmw.Ticket
	notifications chan mcp.JSONRPCNotification
	sampler       server.SamplingHandler // an in-process client's
}

// forward passes on the notifications that are sent before the handler returns.
func (s *redactingSession) forward(ctx context.Context, returned <-chan struct{}) {
	for {
		select {
		case notification := <-s.notifications:
			s.notify(ctx, notification)
		case <-returned:
			for range len(s.notifications) {
				s.notify(ctx, <-s.notifications)
			}
			return
		}
	}
}

func (s *redactingSession) notify(ctx context.Context, notification mcp.JSONRPCNotification) {
	if redact(ctx, s.ticket, &notification.Params) != nil {
		return
	}
	select {
	case s.ClientSession.NotificationChannel() <- notification:
	default: // mcp-go too drops what a client is too slow for.
	}
}

func redact[Params any](ctx context.Context, ticket *mcpmw.Ticket, params *Params) error {
	redacted, err := adapt.Results[Params]{}.Redact(ctx, ticket, params)
	if err == nil {
		*params = *redacted
	}
	return err
}

func (s *redactingSession) NotificationChannel() chan<- mcp.JSONRPCNotification {
	return s.notifications
}

func (s *redactingSession) RequestElicitation(ctx context.Context, request mcp.ElicitationRequest) (*mcp.ElicitationResult, error) {
	session, ok := s.ClientSession.(server.SessionWithElicitation)
	if !ok {
		return nil, server.ErrElicitationNotSupported
	}
	if err := redact(ctx, s.ticket, &request.Params); err != nil {
		return nil, err
	}
	return session.RequestElicitation(ctx, request)
}

func (s *redactingSession) RequestSampling(ctx context.Context, request mcp.CreateMessageRequest) (*mcp.CreateMessageResult, error) {
	if err := redact(ctx, s.ticket, &request.CreateMessageParams); err != nil {
		return nil, err
	}
	if s.sampler != nil {
		return s.sampler.CreateMessage(ctx, request)
	}
	if session, ok := s.ClientSession.(server.SessionWithSampling); ok {
		return session.RequestSampling(ctx, request)
	}
	return nil, errors.New("session does not support sampling")
}

// CreateMessage makes s a [server.SamplingHandler].
func (s *redactingSession) CreateMessage(ctx context.Context, request mcp.CreateMessageRequest) (*mcp.CreateMessageResult, error) {
	return s.RequestSampling(ctx, request)
}

// The rest only keeps what a handler can ask of its session.

func (s *redactingSession) ListRoots(ctx context.Context, request mcp.ListRootsRequest) (*mcp.ListRootsResult, error) {
	if session, ok := s.ClientSession.(server.SessionWithRoots); ok {
		return session.ListRoots(ctx, request)
	}
	return nil, server.ErrRootsNotSupported
}

func (s *redactingSession) UpgradeToSSEWhenReceiveNotification() {
	if session, ok := s.ClientSession.(server.SessionWithStreamableHTTPConfig); ok {
		session.UpgradeToSSEWhenReceiveNotification()
	}
}

func (s *redactingSession) GetLogLevel() mcp.LoggingLevel {
	return get(s, server.SessionWithLogging.GetLogLevel)
}

func (s *redactingSession) SetLogLevel(level mcp.LoggingLevel) {
	set(s, server.SessionWithLogging.SetLogLevel, level)
}

func (s *redactingSession) GetClientInfo() mcp.Implementation {
	return get(s, server.SessionWithClientInfo.GetClientInfo)
}

func (s *redactingSession) SetClientInfo(info mcp.Implementation) {
	set(s, server.SessionWithClientInfo.SetClientInfo, info)
}

func (s *redactingSession) GetClientCapabilities() mcp.ClientCapabilities {
	return get(s, server.SessionWithClientInfo.GetClientCapabilities)
}

func (s *redactingSession) SetClientCapabilities(capabilities mcp.ClientCapabilities) {
	set(s, server.SessionWithClientInfo.SetClientCapabilities, capabilities)
}

func (s *redactingSession) GetSessionTools() map[string]server.ServerTool {
	return get(s, server.SessionWithTools.GetSessionTools)
}

func (s *redactingSession) SetSessionTools(tools map[string]server.ServerTool) {
	set(s, server.SessionWithTools.SetSessionTools, tools)
}

func (s *redactingSession) ProtocolVersion() string {
	return get(s, server.SessionWithProtocolVersion.ProtocolVersion)
}

func get[Session, Value any](s *redactingSession, getter func(Session) Value) (value Value) {
	if session, ok := s.ClientSession.(Session); ok {
		value = getter(session)
	}
	return value
}

func set[Session, Value any](s *redactingSession, setter func(Session, Value), value Value) {
	if session, ok := s.ClientSession.(Session); ok {
		setter(session, value)
	}
}
