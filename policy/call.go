package policy

import (
	"encoding/json"
	"time"

	"github.com/toolbailiff/bailiff/ratelimit"
)

// A Call is one request to run a tool, read a resource or get a prompt.
type Call struct {
	// Tool is the name of the tool or of the prompt, or the URI of the resource.
	Tool string

	// Arguments are the bytes that the client sent, not a re-encoding of them.
	// Empty and null both mean {}. They are neither changed nor retained.
	Arguments json.RawMessage

	Caller Caller

	// Kind is what Tool names. A resource takes no Arguments.
	Kind Kind

	// CheckOnly marks a subscription or a completion. It must pass the same rules
	// as its resource or prompt, but is charged to no limit and records nothing.
	CheckOnly bool
}

// A Caller is who makes a call, as the host has verified it. The zero Caller
// is the anonymous grant.
type Caller struct {
	// Grant names the verified user, key or process. It must not be something
	// that a client can choose freely, since a new grant gets new counters.
	Grant string

	// Session names the MCP session, if there is one.
	Session string

	Scopes []string

	// Claims may hold values of any type. A rule sees each as encoding/json
	// would write it.
	Claims map[string]any
}

// DefaultMaxArgumentBytes is the size of the largest arguments that are judged,
// unless [Facts.MaxArgumentBytes] says otherwise.
const DefaultMaxArgumentBytes = 4 << 20

// Facts are what a decision may depend on besides the policy and the call. The
// zero value will do to begin with: a decision that needs a fact names it in
// [Decision.MissingTools], [Decision.MissingHistory] or [Decision.MissingFacts].
type Facts struct {
	// Server is the namespace of every counter whose scope is not caller or global.
	Server string

	// MaxArgumentBytes replaces [DefaultMaxArgumentBytes] if it is positive.
	MaxArgumentBytes int

	// History holds this caller's counts, by the names that the policy declares.
	History map[string]int64

	// Reserves promises that the host reserves [Decision.Charges] and
	// [Decision.Values] together, and evaluates again if they do not hold. Whatever
	// History and Seen leave out is then guessed. Without the promise, a call that
	// reads or keeps a remembered value is [Unavailable].
	Reserves bool

	// Seen holds the store's answers to earlier lookups. For any other value the
	// decision assumes an answer, which [Decision.Values] asks the store to confirm.
	Seen map[ratelimit.Key]map[ratelimit.Hash]ratelimit.Presence

	// Definitions and Categories describe the server's tools, by name.
	Definitions map[string]*Definition
	Categories  map[string]Category

	// Detectors supplies the kinds that the policy declares under "detectors". A
	// call whose rules need one that is not here is [Unavailable].
	Detectors map[string]Detector

	// Host holds what the host knows, for the paths under "facts". A rule sees
	// each value as encoding/json would write it.
	Host map[FactKey]any

	// Time is the time of the call, in the location that [Policy.Timezone] names.
	// A call whose rules read it is [Unavailable] if it is zero or in another.
	Time time.Time

	// If Quick is set, the evaluation stops rather than work for more than a few
	// milliseconds. It also stops soon after Done is closed. In both cases the
	// decision is [Decision.Unfinished].
	Quick bool
	Done  <-chan struct{}
}
