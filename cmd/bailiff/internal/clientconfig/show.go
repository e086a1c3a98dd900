package clientconfig

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/toolbailiff/bailiff/internal/detect"
)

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
		_, assigned, _ := strings.Cut(arg, "=")
		for _, end := range []string{arg, assigned} {
			if len(end) >= minSecretBytes && slices.Contains(values, end) && !variable.MatchString(end) {
				matches = append(matches, detect.Match{Start: len(arg) - len(end), End: len(arg)})
			}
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

const (
	secretFlag = `(?:-H|(?i:--?(?:[\w-]*(?:key|token|secret|pass|password|passwd|passphrase|pwd|auth|authorization|bearer|credentials?|cookie|headers?|dsn|connection-?string)|pat)))`
	shellWord  = `("[^"]*"|'[^']*'|[^\s;&|]+)`
)

// In these patterns, the group is the secret.
var (
	// For any argument: NAME=value and a flag's value, as in a shell's command,
	// and a string in a JSON object, which is how some servers take their settings.
	secretParts = []*regexp.Regexp{
		regexp.MustCompile(`(?:^|[\s;&(])[A-Za-z_]\w*=` + shellWord),
		regexp.MustCompile(`(?:^|\s)` + secretFlag + `[= ]\s*` + shellWord),
		regexp.MustCompile(`"\s*:\s*"((?:[^"\\]|\\.)*)"`),
	}
	// For one that no shell reads, where a value runs to the end. In a shell's
	// command this would hide what runs from the person who is asked about it.
	secretEnd = regexp.MustCompile(`(?s)^(?:(?:-e|--env=)?[A-Za-z_]\w*=|` + secretFlag + `[= ])(.+)`)
)

var (
	flagAlone = regexp.MustCompile(`^` + secretFlag + `$`)
	shellFlag = regexp.MustCompile(`(?i)^(-[a-z]?c|/c|-command)$`)
	longWord  = regexp.MustCompile(`[A-Za-z0-9]{20,}|[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}`)
	reference = regexp.MustCompile(`^\$\{(?:\w+:)?[\w.-]+\}$|^\$[A-Z_]+$`)

	// The groups are a URL's user and password, its host, and what follows a plain path such as /v1/mcp.
	urlParts  = regexp.MustCompile(`://(?:([^\s"'/?#\\]*)@)?([^\s"'/?#\\]*)(?:/(?:api|mcp|sse|v\d+)\b)*[/?#]*([^\s"']*)`)
	plainHost = regexp.MustCompile(`^(\[.*\]|[^:]*|\$\{[^}]*\})(:\d*|:\$.*)?$`)
)

// secretsInArgument finds what may be a credential in argv[i].
func secretsInArgument(argv []string, i int) []detect.Match {
	arg, previous := argv[i], ""
	if i > 0 {
		previous = argv[i-1]
	}
	matches := detect.Secret.Append(nil, []byte(arg), nil)
	add := func(start, end int) { matches = append(matches, detect.Match{Start: start, End: end}) }
	if flagAlone.MatchString(previous) && !strings.HasPrefix(arg, "--") {
		add(0, len(arg))
	}
	if found := secretEnd.FindStringSubmatchIndex(arg); found != nil && !shellFlag.MatchString(previous) {
		add(found[2], found[3])
	}
	for _, pattern := range secretParts {
		for _, found := range pattern.FindAllStringSubmatchIndex(arg, -1) {
			add(found[2], found[3])
		}
	}
	for _, found := range urlParts.FindAllStringSubmatchIndex(arg, -1) {
		add(found[2], found[3])
		if plainHost.MatchString(arg[found[4]:found[5]]) {
			add(found[6], found[7])
		} else { // with a slash in it, a password passes for a host
			add(found[4], found[7])
		}
	}
	for _, found := range longWord.FindAllStringIndex(arg, -1) {
		isPath := found[0] > 0 && strings.ContainsAny(arg[found[0]-1:found[0]], `/\`)
		if !isPath && strings.ContainsFunc(arg[found[0]:found[1]], unicode.IsDigit) {
			add(found[0], found[1])
		}
	}
	return slices.DeleteFunc(matches, func(m detect.Match) bool { return m.Start == m.End || reference.MatchString(arg[m.Start:m.End]) })
}
