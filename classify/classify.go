// Package classify tells from a tool's definition what the tool can do, and
// recommends a policy for a list of tools.
//
// It is deterministic and offline, and reads only what the server says about
// itself. A server that lies about a tool gets the category of the lie, so read
// a recommended policy before you rely on it.
package classify

import (
	"encoding/json"
	"slices"

	"github.com/toolbailiff/bailiff/policy"
)

// A Tool is the part of a definition that [Classify] reads. Any field may be empty.
type Tool struct {
	Name        string
	Title       string
	Description string
	InputSchema json.RawMessage
	Annotations json.RawMessage // an object with readOnlyHint and the like
}

// ToolOf returns the Tool of a definition.
func ToolOf(d *policy.Definition) Tool {
	return Tool{
		Name:        d.Name(),
		Title:       d.Title(),
		Description: d.Description(),
		InputSchema: d.InputSchema(),
		Annotations: d.Annotations(),
	}
}

// A Result is what [Classify] makes of a tool.
type Result struct {
	Category   policy.Category `json:"category"` // never empty
	Risk       Risk            `json:"risk"`
	Confidence Confidence      `json:"confidence"`

	// Evidence says why, in plain words that quote the definition.
	Evidence string `json:"evidence"`

	// Multiplexer says that the tool calls other tools, and so can do whatever
	// they can. Forwards then says where it takes the inner calls, or is nil if
	// its schema does not show that.
	Multiplexer bool             `json:"multiplexer,omitempty"`
	Forwards    *policy.Forwards `json:"forwards,omitempty"`
}

// Risk is the harm that one wrong call can do.
type Risk string

// The risks.
const (
	RiskLow      Risk = "low"      // read
	RiskMedium   Risk = "medium"   // write
	RiskHigh     Risk = "high"     // execute
	RiskCritical Risk = "critical" // destructive, financial
)

// Confidence says how well the definition supports a category.
type Confidence string

// The confidences.
const (
	ConfidenceLow    Confidence = "low"    // a hint, or nothing
	ConfidenceMedium Confidence = "medium" // one clear sign
	ConfidenceHigh   Confidence = "high"   // signs that agree
)

// An Option changes how tools are classified, what is inspected, or which policy
// is recommended. Each says which functions heed it, and the others ignore it.
type Option func(*options)

type options struct {
	offers                 *offers
	trusted, readOnly, pin bool

	instructions string
	beside       []neighbour
	inspected    *[]Finding

	contain bool
	domains []string
}

func optionsOf(opts []Option) options {
	var o options
	for _, opt := range opts {
		opt(&o)
	}
	return o
}

// TrustAnnotations lets a tool's annotations lower its category. Without it
// they can only raise it. Use it for a server that you trust.
func TrustAnnotations() Option { return func(o *options) { o.trusted = true } }

// Classify returns the most dangerous thing that the definition says the tool
// does. A tool that gives no sign is taken to write. It is safe for concurrent use.
//
// It reads the first 1,024 bytes of the name and the first 4,096 of the
// description. A tool whose schema is over 1 MiB or unreadable is at least execute.
func Classify(tool Tool, opts ...Option) Result {
	return readDefinition(tool).classify(tool.Annotations, optionsOf(opts))
}

func (d *definition) classify(annotations json.RawMessage, o options) Result {
	f := withAnnotations(d.readWords(), annotations, o.trusted)
	result := Result{Category: f.category, Confidence: f.confidence(), Evidence: f.sentence()}
	if mux, ok := d.multiplexer(); ok {
		result = mux.apply(result)
	}
	result.Risk = categories[danger(result.Category)].risk
	return result
}

// readWords returns what the definition says, its annotations aside.
func (d *definition) readWords() sign {
	description := d.readDescription()
	d.dropPrefix(description)
	name := d.readName(d.name)
	if name.category == "" {
		name = d.readName(d.title)
	}

	f := weigh(name, description)
	f = d.withDownloading(f, name)
	f = d.withPromise(f, name)
	f = d.withParameters(f)
	f = d.withQueries(f)
	f = d.withStatements(f, name)
	f = d.withSideEffects(f)
	f = d.withLoading(f, name)
	f = d.withWarnings(f)
	f = d.withDevices(f)
	if f.category == "" {
		f = sign{category: policy.Write, because: "Nothing in the definition says what the tool does"}
	}
	return f
}

type categoryInfo struct {
	category   policy.Category
	risk       Risk
	effect     string // of a tool: completes "it ..."
	capability string // of a server
}

// categories runs from the least dangerous to the most.
var categories = [...]categoryInfo{
	{policy.Read, RiskLow, "only reads", "reads data"},
	{policy.Write, RiskMedium, "changes data", "changes data"},
	{policy.Execute, RiskHigh, "runs or controls something", "runs or controls things"},
	{policy.Destructive, RiskCritical, "does what cannot be undone", "destroys things"},
	{policy.Financial, RiskCritical, "moves or commits money", "moves money"},
}

// danger returns the category's index in categories, and -1 for none.
func danger(c policy.Category) int {
	return slices.IndexFunc(categories[:], func(t categoryInfo) bool { return t.category == c })
}
