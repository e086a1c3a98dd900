package mcpgo

import (
	"context"
	"net/http"
	"slices"

	"github.com/mark3labs/mcp-go/server"

	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/mcpmw/internal/adapt"
	"github.com/toolbailiff/bailiff/policy"
)

// defaultStdioWorkers is the size of the pool in which mcp-go runs calls on stdio.
const defaultStdioWorkers = 5

// An Option configures [Protect].
type Option func(*protector)

// WithStdioWorkers gives the size of the stdio server's worker pool, if
// [server.WithWorkerPoolSize] changed it from 5. All workers but one may wait
// for an approval; a further call that needs one is queued or refused at once.
func WithStdioWorkers(n int) Option {
	return func(p *protector) { p.waitSlots = mcpmw.WaitSlots(make(chan struct{}, max(n-1, 0))) }
}

// Protect makes guard judge every tools/call and filter every tools/list of s,
// per-session tools and task tools included, on every transport and protocol
// revision, and likewise its results, resources and prompts where the policy has
// rules for them. It tells clients that the lists have changed when the policy
// does. Other methods pass through.
//
// Call it before s serves, and after adding hooks and filters that change calls
// or lists. Tools may be added before or after. The server's hooks are kept,
// and more may be added to s.GetHooks(); if they are replaced with
// [server.WithHooks], the guard's go with them and s lists and runs no tool.
//
// When a new policy hides a resource, Protect unsubscribes the clients that had
// subscribed to it. It cannot stop an update that s sends without a subscription.
//
// Protect registers one tool of its own, which carries refusals. Clients can
// neither see nor call it, but it shows in s.ListTools().
//
// Every caller is anonymous unless [WithCaller] is given. One guard may protect
// many servers, and keeps none of them alive.
func Protect(s *server.MCPServer, guard *mcpmw.Guard, options ...Option) {
	p := &protector{server: s, guard: guard, announcer: new(announcer)}
	p.cachedList = mcpmw.ListWith(&p.catalogue, p.listPage)
	WithStdioWorkers(defaultStdioWorkers)(p)
	for _, option := range options {
		option(p)
	}
	p.subscriptions.bySession = map[string]map[string]*subscriber{}
	p.hook()
	server.WithToolFilter(p.filter)(s)
	s.Use(p.middleware)
	server.WithResourceHandlerMiddleware(p.readMiddleware)(s)
	server.WithPromptHandlerMiddleware(p.promptMiddleware)(s)
	addCarrier(s)
	adapt.OnPolicyChange(guard, s, p.announcer.announce)
	adapt.OnPolicyChange(guard, p, (*protector).endHiddenSubscriptions)
}

// A protector judges a call in a hook, because task tools, unknown tools and
// arguments that fail validation never reach middleware. A hook cannot answer,
// so the middleware delivers the verdict.
type protector struct {
	server    *server.MCPServer
	guard     *mcpmw.Guard
	identify  func(context.Context, http.Header) (policy.Caller, error)
	hooks     *server.Hooks
	catalogue mcpmw.Catalogue
	announcer *announcer

	subscriptions subscriptions

	cachedList, waitSlots mcpmw.CallOption // Made once, for every call.
}

// hook adds the guard's hooks on the tool's side of the host's for calls, and on
// the client's side for lists, so that it judges what runs and what is sent.
func (p *protector) hook() {
	hooks := p.server.GetHooks()
	if hooks == nil {
		hooks = new(server.Hooks)
		server.WithHooks(hooks)(p.server)
	}
	hooks.AddBeforeCallTool(p.beforeCall)
	hooks.OnAfterCallTool = slices.Insert(hooks.OnAfterCallTool, 0, p.afterCall)
	hooks.OnError = slices.Insert(hooks.OnError, 0, p.onError)
	hooks.AddAfterListTools(p.afterList)
	hooks.AddAfterInitialize(p.afterInitialize)

	hooks.AddBeforeReadResource(p.beforeRead)
	hooks.AddBeforeGetPrompt(p.beforePrompt)
	hooks.AddBeforeComplete(p.beforeComplete)
	hooks.AddBeforeSubscribe(p.beforeSubscribe)
	hooks.AddBeforeSubscriptionsListen(p.beforeListen)
	hooks.OnAfterReadResource = slices.Insert(hooks.OnAfterReadResource, 0, p.afterRead)
	hooks.OnAfterGetPrompt = slices.Insert(hooks.OnAfterGetPrompt, 0, p.afterPrompt)
	hooks.OnAfterComplete = slices.Insert(hooks.OnAfterComplete, 0, p.afterComplete)
	hooks.AddAfterSubscriptionsListen(p.afterListen)
	hooks.AddAfterListResources(p.afterListResources)
	hooks.AddAfterListResourceTemplates(p.afterListTemplates)
	hooks.AddAfterListPrompts(p.afterListPrompts)
	p.hookSubscriptions(hooks)
	p.hooks = hooks
}

// hooked reports whether the guard's hooks are still in place.
func (p *protector) hooked() bool {
	return p.server.GetHooks() == p.hooks && len(p.hooks.OnBeforeCallTool) > 0 && len(p.hooks.OnAfterListTools) > 0
}

// serves reports whether a hook was called by this server: several may share hooks.
func (p *protector) serves(ctx context.Context) bool {
	return server.ServerFromContext(ctx) == p.server
}
