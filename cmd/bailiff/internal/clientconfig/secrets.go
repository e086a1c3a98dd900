package clientconfig

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/toolbailiff/bailiff/internal/detect"
)

const (
	mask = "***"

	// A secret may be cut short or wrapped, so any piece of this length is hidden.
	pieceBytes = 8
	// A shorter one is hidden where it is a whole word, down to this length.
	minSecretBytes = 4
)

// Secrets are values to keep out of what is shown.
type Secrets struct {
	pieces map[string]bool
	short  []*regexp.Regexp
}

func (s *Secrets) add(value string) {
	if s.pieces == nil {
		s.pieces = map[string]bool{}
	}
	for i := 0; i+pieceBytes <= len(value); i++ {
		s.pieces[value[i:i+pieceBytes]] = true
	}
	// The last word of "Bearer abcd" is a secret by itself.
	word := value[strings.LastIndexByte(value, ' ')+1:]
	for _, short := range slices.Compact([]string{value, word}) {
		if len(short) >= minSecretBytes && len(short) < pieceBytes && utf8.ValidString(short) {
			s.short = append(s.short, regexp.MustCompile(`(?:^|\W)(`+regexp.QuoteMeta(short)+`)(?:$|\W)`))
		}
	}
}

func (s *Secrets) addFromArguments(argv []string) {
	for i, arg := range argv {
		for _, m := range secretsInArgument(argv, i) {
			s.add(arg[m.Start:m.End])
		}
	}
}

// Hide returns text with the secrets masked, and whatever else looks like one.
func (s Secrets) Hide(text string) string {
	matches := detect.Secret.Append(nil, []byte(text), nil)
	for i := 0; i+pieceBytes <= len(text); i++ {
		if s.pieces[text[i:i+pieceBytes]] {
			matches = append(matches, detect.Match{Start: i, End: i + pieceBytes})
		}
	}
	for _, pattern := range s.short {
		for at := 0; ; { // one space may end a word and start the next
			found := pattern.FindStringSubmatchIndex(text[at:])
			if found == nil {
				break
			}
			matches = append(matches, detect.Match{Start: at + found[2], End: at + found[3]})
			at += found[3]
		}
	}
	return masked(text, matches)
}

func masked(text string, matches []detect.Match) string {
	slices.SortFunc(matches, func(a, b detect.Match) int { return a.Start - b.Start })
	var out strings.Builder
	done := 0
	for i, m := range matches {
		if i == 0 || m.Start > done {
			out.WriteString(text[done:m.Start] + mask)
		}
		done = max(done, m.End)
	}
	return strings.ToValidUTF8(out.String()+text[done:], "")
}

// Where a pattern has a group, that is the secret.
var (
	// NAME=value, as docker -e and env take it.
	wholeAssignment = regexp.MustCompile(`(?s)^(?:-e|--env=)?[A-Za-z_]\w*=(.+)`)
	// The same in a shell's command.
	assignment = regexp.MustCompile(`[\s;&(][A-Za-z_]\w*=("[^"]*"|'[^']*'|\S+)`)
	// A string member of a JSON object, which is how some servers take their environment.
	jsonString = regexp.MustCompile(`"\s*:\s*"((?:[^"\\]|\\.)*)"`)
	// A flag whose name speaks of a credential, or of headers, and its value.
	flagAndValue = regexp.MustCompile(`(?:^|\s)` + secretFlag + `[= ]\s*("[^"]*"|'[^']*'|\S+)`)
	wholeFlag    = regexp.MustCompile(`(?s)^` + secretFlag + `[= ](.+)`)
	// A URL's user and password, and all that follows its host but a plain path such as /v1/mcp.
	urlUser = regexp.MustCompile(`://([^\s"']*)@`)
	urlRest = regexp.MustCompile(`://(?:[^\s"']*@)?[^\s"'/?#]*(?:/(?:api|mcp|sse|v\d+)\b)*[/?#]*([^\s"']*)`)

	flagAlone = regexp.MustCompile(`^` + secretFlag + `$`)
	longWord  = regexp.MustCompile(`[A-Za-z0-9]{20,}|[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}`)
	reference = regexp.MustCompile(`^\$\{(?:\w+:)?[\w.-]+\}$|^\$[A-Z_]+$`)
)

const secretFlag = `(?:-H|(?i:--?(?:[\w-]*(?:key|token|secret|pass|password|passwd|passphrase|pwd|auth|authorization|bearer|credentials?|cookie|headers?|dsn|connection-?string)|pat)))`

// secretsInArgument finds what may be a credential in argv[i].
func secretsInArgument(argv []string, i int) []detect.Match {
	arg := argv[i]
	matches := detect.Secret.Append(nil, []byte(arg), nil)
	if i > 0 && flagAlone.MatchString(argv[i-1]) && !strings.HasPrefix(arg, "--") {
		matches = append(matches, detect.Match{End: len(arg)})
	}
	for _, pattern := range []*regexp.Regexp{wholeAssignment, assignment, jsonString, flagAndValue, wholeFlag, urlUser, urlRest} {
		for _, found := range pattern.FindAllStringSubmatchIndex(arg, -1) {
			matches = append(matches, detect.Match{Start: found[2], End: found[3]})
		}
	}
	for _, found := range longWord.FindAllStringIndex(arg, -1) {
		isPath := found[0] > 0 && strings.ContainsAny(arg[found[0]-1:found[0]], `/\`)
		if !isPath && strings.ContainsFunc(arg[found[0]:found[1]], unicode.IsDigit) {
			matches = append(matches, detect.Match{Start: found[0], End: found[1]})
		}
	}
	return slices.DeleteFunc(matches, func(m detect.Match) bool { return m.Start == m.End || reference.MatchString(arg[m.Start:m.End]) })
}

// Shown returns the entry's command line or URL as it is written, without secrets.
func (e *Entry) Shown() string {
	if e.URL != "" {
		return e.Show([]string{e.URL})
	}
	return e.Show(e.serverArgv())
}

// Show returns a command line without secrets, the entry's own among them.
func (e *Entry) Show(argv []string) string {
	values := slices.Concat(slices.Collect(maps.Values(e.env)), slices.Collect(maps.Values(e.headers)))
	words := make([]string, len(argv))
	for i, arg := range argv {
		matches := secretsInArgument(argv, i)
		if len(arg) >= minSecretBytes && slices.Contains(values, arg) && !variable.MatchString(arg) {
			matches = append(matches, detect.Match{End: len(arg)})
		}
		if words[i] = masked(arg, matches); arg == "" || strings.ContainsAny(words[i], ` "'`) {
			words[i] = strconv.Quote(words[i])
		}
	}
	return strings.Join(words, " ")
}

// Sets returns the names of the environment variables and headers that the entry sets.
func (e *Entry) Sets() []string {
	return slices.Concat(slices.Sorted(maps.Keys(e.env)), slices.Sorted(maps.Keys(e.headers)))
}

// Folder returns where the entry's server starts, as it is written, or "" for anywhere.
func (e *Entry) Folder() string { return cmp.Or(e.node.textAt("cwd"), e.Project) }
