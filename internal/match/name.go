package match

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// MaxNameBytes is the length of the longest name that a tool can have.
const MaxNameBytes = 1024

// NameRule says what [ValidName] asks of a name.
const NameRule = "1 to 1,024 bytes of UTF-8, with no control character and no space at either end"

// ValidName reports whether name is a tool name that every server and every log
// will take for the same one.
func ValidName(name string) bool {
	return name != "" && len(name) <= MaxNameBytes && utf8.ValidString(name) &&
		name == strings.TrimSpace(name) && !strings.ContainsFunc(name, unicode.IsControl)
}

// Nameable reports whether a rule can give exactly this name: it is valid, and
// would not be taken for a pattern.
func Nameable(name string) bool { return ValidName(name) && !IsGlob(name) }
