package redact

import "github.com/toolbailiff/bailiff/internal/detect"

// A label is the name that a value goes by, with what that says of the value.
type label struct {
	name    []byte
	secrecy detect.Secrecy
}

func labelNamed(name []byte) label { return label{name, detect.SecrecyOf(name)} }

// labelIn reads the name in an object such as {"name": "PASSWORD", "value": …}.
func labelIn(object value) (l label) {
	if object.kind() == '{' {
		for child := range object.children() {
			if child.kind() == '"' && (child.isNamed("name") || child.isNamed("key")) {
				l = l.or(labelNamed(child.content()))
			}
		}
	}
	return l
}

// of returns the label of a child of what l labels. The parent's [labelIn] is inside.
func (l label) of(child value, inside label) label {
	switch {
	case !child.isMember():
		return l
	case child.isNamed("value"):
		return l.or(inside)
	}
	return labelNamed(child.name())
}

// or returns the more secret of two labels.
func (l label) or(other label) label {
	if other.secrecy > l.secrecy {
		return other
	}
	return l
}
