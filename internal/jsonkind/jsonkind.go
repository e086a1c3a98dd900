// Package jsonkind names the types of JSON values.
package jsonkind

// A Kind is the type of a JSON value.
type Kind uint8

// The kinds. Those from Array on hold other values.
const (
	Null Kind = iota
	Bool
	Number
	String
	Array
	Object
)

// String names the kind in a sentence.
func (k Kind) String() string {
	return [...]string{"null", "a boolean", "a number", "a string", "an array", "an object"}[k]
}
