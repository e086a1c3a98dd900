package operator

import (
	"bytes"
	"net/url"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxPathBytes is more than any system takes. A longer path is not respelled.
const maxPathBytes = 32 << 10

// otherSpellings returns what servers may turn a path into before they resolve
// it. It fails if one of those cannot be compared with anything.
func otherSpellings(text []byte, s *Scratch, respellings ...func(string) string) (others []string, ok bool) {
	if isPlainPath(text) {
		return nil, true
	}
	if len(text) > maxPathBytes || !s.Meter.Spend(100+8*len(text)) {
		return nil, false
	}
	all := []string{string(text)}
	for _, respell := range respellings {
		for _, spelling := range all {
			if other := respell(spelling); !slices.Contains(all, other) {
				all = append(all, other)
			}
		}
	}
	backslashes := bytes.Count(text, []byte(`\`))
	return all[1:], !slices.ContainsFunc(all, func(other string) bool {
		return strings.Contains(other, "\x00") || strings.Count(other, `\`) > backslashes
	})
}

// isPlainPath reports whether a path has no other spelling.
func isPlainPath(text []byte) bool {
	if hasDrive(text) {
		text = text[2:]
	}
	return bytes.IndexByte(text, '%') < 0 && len(bytes.TrimFunc(text, isWrapping)) == len(text) && plainOnWindows(text)
}

// inOrdinaryName has the bytes that mean nothing special within a name.
var inOrdinaryName = func() (table [256]bool) {
	for c := ' '; c <= '~'; c++ {
		table[c] = !strings.ContainsRune(`"$%'/:\~`, c)
	}
	return table
}()

// isOrdinaryPath reports whether a path is as most are: ASCII, clean, with no
// other spelling or short name, and either relative or from the root. It is also
// no JSON array. Servers can then differ only on its case and its base.
func isOrdinaryPath(text []byte) bool {
	if len(text) == 0 || text[0] == ' ' || text[0] == '[' {
		return false
	}
	canEndName := func(c byte) bool { return c != '/' && c != '.' && c != ' ' }
	for i, c := range text {
		if !inOrdinaryName[c] && (c != '/' || i > 0 && !canEndName(text[i-1])) {
			return false
		}
	}
	return canEndName(text[len(text)-1])
}

func isWrapping(r rune) bool {
	return r == '"' || r == '\'' || r == '\ufeff' || unicode.IsSpace(r) || unicode.IsControl(r)
}

// unwrapped takes off the space and the quotes around a path.
func unwrapped(path string) string { return strings.TrimFunc(path, isWrapping) }

// decoded reads a path as a file URL, or as the path in a URL.
func decoded(path string) string {
	if scheme, rest, found := strings.Cut(path, ":"); found && strings.EqualFold(scheme, "file") {
		if end := strings.IndexAny(rest, "?#"); end >= 0 {
			rest = rest[:end]
		}
		path = strings.NewReplacer("\t", "", "\n", "", "\r", "").Replace(rest)
		if strings.HasPrefix(path, "///") {
			path = path[2:]
		}
		if len(path) > 1 && path[0] == '/' && hasDrive([]byte(path[1:])) {
			path = path[1:]
		}
	}
	// Some decoders keep a % that starts no escape, and go on.
	pieces := strings.Split(path, "%")
	for i := 1; i < len(pieces); i++ {
		digits := min(2, len(pieces[i]))
		if plain, err := url.PathUnescape("%" + pieces[i][:digits]); err == nil {
			pieces[i] = plain + pieces[i][digits:]
		} else {
			pieces[i] = "%" + pieces[i]
		}
	}
	return strings.Join(pieces, "")
}

// withPlainSpaces makes plain ones of the no-break and other spaces that end a
// name. Unicode normalization does, and so do some of Windows' code pages.
func withPlainSpaces(path string) string {
	var plain strings.Builder
	for end := 0; path != ""; path = path[end:] {
		name := path
		if i := strings.IndexAny(path, `/\:`); i >= 0 {
			name = path[:i]
		}
		kept := strings.TrimRightFunc(name, func(r rune) bool { return r == '.' || unicode.IsSpace(r) })
		end = min(len(name)+1, len(path))
		plain.WriteString(kept + strings.Map(plainSpace, path[len(kept):end]))
	}
	return plain.String()
}

func plainSpace(r rune) rune {
	if unicode.IsSpace(r) {
		return ' '
	}
	return r
}

// asOnWindows drops from each name its stream, and its final dots and spaces.
func asOnWindows(path string) string {
	names := strings.Split(path, "/")
	for i, name := range names {
		if i == 0 && (strings.HasSuffix(name, ":") && len(names) > 1 || startsWithDrive([]byte(name))) {
			if len(name) > 2 && name[1] == ':' {
				names[i] = name[:2] + nameOnWindows(name[2:])
			}
			continue // a drive, or the scheme of a URL
		}
		names[i] = nameOnWindows(name)
	}
	return strings.Join(names, "/")
}

func nameOnWindows(name string) string {
	// With a second colon, and no type of stream after it, Windows opens nothing.
	if file, stream, _ := strings.Cut(name, ":"); !strings.Contains(stream, ":") || strings.Contains(stream, ":$") {
		name = file
	}
	if name = strings.TrimRight(name, " "); name == "." || name == ".." {
		return name
	}
	return strings.TrimRight(name, ". ")
}

// plainOnWindows reports whether every name in a path means itself. Windows
// drops dots and spaces from the end of a name, and a colon opens a stream.
func plainOnWindows(text []byte) bool {
	for start, end := 0, 0; end <= len(text); end++ {
		if end < len(text) && text[end] != '/' && text[end] != '\\' {
			continue
		}
		if name := text[start:end]; len(name) > 0 {
			if last, _ := utf8.DecodeLastRune(name); unicode.IsSpace(last) || last == '.' && string(name) != "." && string(name) != ".." {
				return false
			}
		}
		start = end + 1
	}
	return bytes.IndexByte(text, ':') < 0
}

// isShortName reports whether Windows may know a longer name by this one, as it
// knows .env by ENV~1.
func isShortName(name []byte) bool {
	stem, extension, _ := bytes.Cut(name, []byte("."))
	tilde := bytes.LastIndexByte(stem, '~')
	return tilde > 0 && tilde < len(stem)-1 && len(stem) <= 8 && len(extension) <= 3 && len(bytes.Trim(stem[tilde+1:], "0123456789")) == 0
}

func startsWithDrive(text []byte) bool {
	return len(text) >= 2 && 'a' <= text[0]|0x20 && text[0]|0x20 <= 'z' && text[1] == ':'
}

func hasDrive(text []byte) bool {
	return startsWithDrive(text) && len(text) >= 3 && (text[2] == '/' || text[2] == '\\')
}

// namesOf is [buffers.clean] for an ordinary path.
func (b *buffers) namesOf(text []byte) []byte {
	if text[0] == '/' {
		return text
	}
	b.cleaned = append(append(b.cleaned[:0], '/'), text...)
	return b.cleaned
}

// cutMountedDrive takes /mnt/c off a cleaned path, which some servers on Windows
// read as a drive.
func cutMountedDrive(path []byte) (rest []byte, found bool) {
	const start = "/mnt/c"
	if len(path) > len(start) && bytes.HasPrefix(path, []byte("/mnt/")) && path[len(start)] == '/' {
		return path[len(start):], true
	}
	return nil, false
}

// An anchor is the kind of place that a path or a glob starts from.
type anchor uint8

const (
	atRoot   anchor = iota
	onDrive         // C:/
	inBase          // relative, to a directory that only the server knows
	inHome          // ~, ~user or a variable, which only the server can expand
	anywhere        // a glob that starts with **, or a path whose start cannot be told
)

// cutAnchor returns what a path starts from, how that is written, and the rest.
func cutAnchor(text []byte) (kind anchor, label, rest []byte) {
	first, rest, _ := bytes.Cut(text, []byte("/"))
	switch {
	case len(first) == 0 && len(text) > 0:
		return atRoot, nil, text
	case startsWithDrive(first) && len(first) == 2:
		return onDrive, first, rest
	case startsWithDrive(first):
		return anywhere, nil, text[2:]
	case isExpanded(first):
		return inHome, first, rest
	}
	return inBase, nil, text
}

// isExpanded reports whether a first name is ~, ~user, $NAME, ${NAME} or %NAME%.
func isExpanded(name []byte) bool {
	switch {
	case len(name) == 0:
		return false
	case name[0] == '~':
		return !bytes.ContainsAny(name, "$* ")
	case name[0] == '$':
		return len(name) > 1 && (name[1] == '{' || 'A' <= name[1] && name[1] <= 'Z')
	}
	return name[0] == '%' && len(name) > 2 && name[len(name)-1] == '%'
}

// An anchoredPath is one spelling of a path, cleaned.
type anchoredPath struct {
	anchor anchor
	label  []byte
	names  []byte // as clean gives them
	shared bool   // it starts with two slashes, as a share or a device does on Windows
}

// anchored reads a path with forward slashes. The result is in b.cleaned.
func (b *buffers) anchored(text []byte, ignoreCase bool) (p anchoredPath) {
	var rest []byte
	p.anchor, p.label, rest = cutAnchor(text)
	if p.shared = bytes.HasPrefix(text, []byte("//")); ignoreCase {
		rest = b.fold(rest)
	}
	var climbs bool
	if p.names, climbs = b.clean(rest); climbs && p.anchor != atRoot {
		p.anchor, p.label = anywhere, nil
	}
	return p
}

// clean resolves the dots in a path and returns its names, each after a slash,
// in b.cleaned. It reports whether a ".." was left with nothing to undo.
func (b *buffers) clean(text []byte) (path []byte, climbs bool) {
	path = b.cleaned[:0]
	for start, end := 0, 0; start < len(text); start = end + 1 {
		end = nameEnd(text, start)
		switch name := text[start:end]; string(name) {
		case "", ".":
		case "..":
			climbs = climbs || len(path) == 0
			path = path[:max(bytes.LastIndexByte(path, '/'), 0)]
		default:
			path = append(append(path, '/'), name...)
		}
	}
	b.cleaned = path
	return path, climbs
}
