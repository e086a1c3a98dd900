package mcpmw

import (
	"sync"

	"github.com/toolbailiff/bailiff/classify"
	"github.com/toolbailiff/bailiff/policy"
)

// knownToolBytes bounds each of the two generations of knownTools.
const knownToolBytes = 32 << 20

// A knownTool is a definition with what has been worked out about it.
type knownTool struct {
	definition *policy.Definition
	category   func() policy.Category
	bytes      int
}

// addTo adds nothing if t is nil.
func (t *knownTool) addTo(facts *policy.Facts) {
	if t == nil {
		return
	}
	if facts.Definitions == nil {
		facts.Definitions, facts.Categories = map[string]*policy.Definition{}, map[string]policy.Category{}
	}
	name := t.definition.Name()
	facts.Definitions[name], facts.Categories[name] = t.definition, t.category()
}

// knownTools lets each definition be parsed, classified and compiled once,
// however many callers and lists it turns up in. Those that stay unused while a
// whole generation fills up are forgotten.
type knownTools struct {
	mu           sync.Mutex
	recent, past map[string]*knownTool
	recentBytes  int
}

// tool returns what is known of the definition raw, or nil if it is unreadable.
func (g *Guard) tool(raw []byte) *knownTool {
	k := &g.known
	k.mu.Lock()
	defer k.mu.Unlock()
	if tool := k.recent[string(raw)]; tool != nil {
		return tool
	}

	tool := k.past[string(raw)]
	if tool == nil {
		definition, err := policy.ParseDefinition(raw)
		if err != nil {
			return nil
		}
		tool = &knownTool{definition: definition, bytes: len(raw), category: sync.OnceValue(func() policy.Category {
			return classify.Classify(classify.ToolOf(definition), g.classifyOptions...).Category
		})}
	}
	if k.recent == nil || k.recentBytes > knownToolBytes {
		k.recent, k.past, k.recentBytes = map[string]*knownTool{}, k.recent, 0
	}
	k.recent[string(raw)] = tool
	k.recentBytes += len(raw)
	return tool
}

// A toolSet holds tools by name. A name maps to nil if its definition is
// unreadable, or if it has several, since the server could mean any of them.
type toolSet map[string]*knownTool

func (s toolSet) add(name string, tool *knownTool) {
	if earlier, repeated := s[name]; repeated && earlier != tool {
		tool = nil
	}
	s[name] = tool
}

// bytesOf returns about what it takes to keep a tool, which may be nil, in a list.
func bytesOf(name string, tool *knownTool) int {
	const entryBytes = 100
	if tool == nil {
		return entryBytes + len(name)
	}
	return entryBytes + tool.bytes
}
