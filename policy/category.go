package policy

// A Category is the kind of effect that a tool can have. Package classify
// derives it from the tool's definition.
type Category string

// The categories.
const (
	Read        Category = "read"        // looks, and changes nothing
	Write       Category = "write"       // creates or changes something
	Execute     Category = "execute"     // runs code, commands or other tools
	Destructive Category = "destructive" // removes something for good
	Financial   Category = "financial"   // moves money
)
