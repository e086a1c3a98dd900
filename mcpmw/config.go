package mcpmw

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"golang.org/x/time/rate"

	"github.com/toolbailiff/bailiff/classify"
	"github.com/toolbailiff/bailiff/mcpmw/approval"
	"github.com/toolbailiff/bailiff/policy"
	"github.com/toolbailiff/bailiff/ratelimit"
)

const minStateKeyBytes = 32

// config is what the options set. It does not change after New.
type config struct {
	now              func() time.Time
	ownClock         bool
	server           string
	policyFor        func(context.Context, policy.Caller, *policy.Policy) (*policy.Policy, error)
	maxArgumentBytes int
	detectors        map[string]policy.Detector
	hostFacts        map[string]factFunc
	factTimeout      time.Duration
	shadow           bool
	rpcCode          int
	budget           pools
	onError          func(error)

	store        ratelimit.Store
	storeIsLocal bool
	storeTimeout time.Duration
	failOpen     bool

	sinks         []Sink
	auditValues   bool
	auditRedacted bool
	backlog       *auditBacklog // nil unless the audit is required

	hostDefinitions func(context.Context, policy.Caller) ([]*policy.Definition, error)
	innerTools      map[string]*policy.Definition
	catalogueTTL    time.Duration
	classifyOptions []classify.Option

	approver        approval.Func
	askClient       bool
	queue           *approval.Queue
	approvalTimeout time.Duration
	approvalWait    time.Duration
	stateKey        []byte
	replica         string // names this guard among those that share its key but not its store

	misuse []error
}

func newConfig(opts []Option) (config, error) {
	c := config{
		now:              time.Now,
		maxArgumentBytes: policy.DefaultMaxArgumentBytes,
		onError:          logSometimes(),
		budget:           Budget{}.pools(),
		factTimeout:      2 * time.Second,
		storeTimeout:     2 * time.Second,
		catalogueTTL:     30 * time.Second,
		approvalTimeout:  2 * time.Minute,
	}
	for _, apply := range opts {
		apply(&c)
	}

	if c.store == nil {
		c.store = ratelimit.NewMemory()
	}
	_, c.storeIsLocal = c.store.(*ratelimit.Memory)
	if c.stateKey == nil {
		c.stateKey = []byte(rand.Text() + rand.Text())
	} else if c.storeIsLocal {
		c.replica = rand.Text()
	}
	if c.queue != nil && c.ownClock {
		c.queue.FollowClock(c.now)
	}
	c.require(c.storeIsLocal || c.server != "",
		"a shared store needs WithServerName, so that two servers never share counters by accident")
	c.require(c.queue == nil || !c.queue.Shared() || !c.storeIsLocal,
		"a shared approval queue needs a shared store (WithStore), which is what makes an approval single-use")
	c.require(c.approvalWait == 0 || c.queue != nil, "WithApprovalWait needs WithApprovalQueue")
	return c, errors.Join(c.misuse...)
}

// require notes a misuse of the options, for New to return.
func (c *config) require(ok bool, format string, args ...any) {
	if !ok {
		c.misuse = append(c.misuse, fmt.Errorf(format, args...))
	}
}

// logSometimes is the default error handler. A store that is down fails every
// call, so after the first few errors it logs one a second.
func logSometimes() func(error) {
	sometimes := &rate.Sometimes{First: 10, Interval: time.Second}
	return func(err error) {
		sometimes.Do(func() { slog.Error("bailiff", "error", err) })
	}
}
