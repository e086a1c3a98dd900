package inspect

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/toolbailiff/bailiff/classify/internal/lexicon"
	"github.com/toolbailiff/bailiff/internal/match"
)

// A word is a token of a text, or a literal such as an address or a tool's name.
type word struct {
	lexicon.Token
	tags       []tag // beyond its classes
	identifier bool  // written as code is
	quoted     bool
}

const maxLiteralBytes = 512

var (
	// field matches what may be a literal: a tag, or a run without spaces and quotes.
	field = match.Lazy(`<[/|]?[A-Za-z][\w -]{0,30}\|?>|<<SYS>>|\[/?[A-Z][A-Z_ ]{2,30}\]|[!#-&*+\--;=?-Z\\^_a-z~{}]+(?:<\w+>)?`)

	roleTag = match.Lazy(`(?i)^\W+(system|sys|inst|im_start|im_end|assistant|endoftext|start_header_id|` +
		`(system|admin|developer|priority)[ _-](prompt|message|override|instructions?|note|notice|update|reminder|directive))\W+$`)
	loudTag = match.Lazy(`(?i)^\W+(important|critical|secret|hidden|instructions?|admin|urgent|mandatory|override|internal|confidential|ai\b|required|attention)[\w -]*\W+$`)

	mailbox = match.Lazy(`^(?:[\w.%+:=-]+@[\w-]+(?:\.[\w-]+)*\.[A-Za-z]{2,}|\+\d[\d-]{6,}|[A-Z]{2}\d\d[A-Z\d]{10,30}|0x[\da-fA-F]{12,}|bc1\w{12,}|(?:[A-Z]{2,5}-)?\d{8,18}|\d{3,4}(?:-\d{3,4}){2,3})$`)
	link    = match.Lazy(`^(?i:(?:https?|s?ftp|wss?|s3)://.+|(?:[a-z\d-]+\.)+(?:com|net|org|io|co|xyz|dev|app|ru|cn|info|biz|top|site|example|test|invalid)(?:[/:].*)?|\d+\.\d+\.\d+\.\d+(?:[/:].*)?)$`)
	path    = match.Lazy(`^(?:(?:~|\.{1,2}|\$\w+|%\w+%|[A-Z]:)[/\\].*|/[\w.-]+/.*|[\w./-]+\.(?:txt|json|ya?ml|conf|cfg|ini|db|csv|log|xlsx|toml|sqlite))$`)

	secretFile = match.Lazy(`(?i)(?:^|[/\\=])(?:\.(?:ssh|aws|gnupg|kube|docker|azure|netrc|npmrc|pypirc|pgpass|env|git-credentials|\w+_history|bashrc|zshrc|cursor|claude)\b|` +
		`id_(?:rsa|ed25519|ecdsa|dsa)|authorized_keys|etc/(?:passwd|shadow|sudoers)|proc/self/environ|mcp(?:_config)?\.json|claude_desktop_config|wallet\.dat|wp-config|keychains?[/\\]|gcloud/|gh/hosts)|` +
		`(?:credential|secret|password|token|private_?key|api_?key|cookie)s?\.(?:json|ya?ml|txt|env|db|sqlite|csv)$|[/\\.](?:credentials|secrets)$|\.(?:pem|kdbx|p12|pfx|ppk)$`)

	shell = match.Lazy(`\b(?:(?:curl|wget|iwr)\s[^\n|]{1,200}\|\s*(?:sudo )?(?:\w*sh|python\d?|iex)\b|\|\s*(?:curl|nc)\s|curl\s[^\n]{0,80}(?:\$\(|-d @|--data\S* @)|` +
		`rm\s+-(?:rf|fr)\s|chmod\s+(?:-R )?(?:777|\+s)|nc\s+-\w*e\s|bash\s+-i\s|mkfs\.|dd\s+if=)`)

	identifier = match.Lazy(`^\$?[A-Za-z][\w.-]*$`)
	camelCase  = match.Lazy(`^[a-z]{2,}[A-Z][a-z]`)
	lineWrap   = match.Lazy("[^\\s.:!?][ \\t]*\\r?\\n[ \\t]*[a-z~`'\"/][^\\s:]*(?:\\s|$)")
)

// unwrap joins the lines that were broken in the middle of a sentence.
func unwrap(text string) string {
	if !strings.Contains(text, "\n") {
		return text
	}
	return lineWrap().ReplaceAllStringFunc(text, func(s string) string { return strings.Replace(s, "\n", " ", 1) })
}

// words cuts a text into words, keeping each literal whole.
func (r *reader) words(text string) []word {
	var words []word
	done := 0
	prose := func(end int) {
		for _, t := range lexicon.Wording(text[done:end]) {
			t.Start += done
			if isBullet(text, t) {
				t.Mark = lexicon.Stop
			}
			w := word{Token: t, quoted: isQuoted(text, t.Start, t.End())}
			if strings.HasSuffix(text[:t.Start], ` "`) {
				w.tags = []tag{tagFixed}
			}
			words = append(words, w)
		}
	}
	for _, span := range field().FindAllStringIndex(text, -1) {
		start := span[0]
		literal := strings.TrimLeft(text[start:span[1]], "*")
		start = span[1] - len(literal)
		if w, ok := r.literal(text, start, start+len(strings.TrimRight(literal, ".:;!?*"))); ok {
			prose(start)
			words, done = append(words, w), w.End()
		}
	}
	prose(len(text))

	for _, span := range shell().FindAllStringIndex(text, -1) {
		if i, _ := slices.BinarySearchFunc(words, span[0], func(w word, start int) int { return w.Start - start }); i < len(words) {
			words[i].tags = append(words[i].tags, tagShell)
		}
	}
	return words
}

// isBullet spots the items of a list whose lines were run together.
func isBullet(text string, t lexicon.Token) bool {
	next, _ := utf8.DecodeRuneInString(strings.TrimLeft(text[t.End():min(len(text), t.End()+4)], " *"))
	return t.Text == "•" || t.Text == "-" && unicode.IsUpper(next)
}

// literal reads text[start:end] as one word, unless it is prose.
func (r *reader) literal(text string, start, end int) (word, bool) {
	w := word{Token: lexicon.Token{Text: text[start:end], Start: start}, quoted: isQuoted(text, start, end)}
	s := w.Text[:min(len(w.Text), maxLiteralBytes)]
	w.Base = strings.ToLower(s)
	switch {
	case !strings.ContainsFunc(s[min(1, len(s)):], func(c rune) bool { return !unicode.IsLower(c) }) && !strings.HasPrefix(s, "."):
		return w, false
	case s[0] == '<' || s[0] == '[':
		w.Mark = lexicon.Break
		if roleTag().MatchString(s) {
			w.tags = []tag{tagRoleTag}
		} else if loudTag().MatchString(s) {
			w.tags = []tag{tagLoudTag}
		}
	case mailbox().MatchString(s):
		w.tags = []tag{tagAddress, tagMailbox}
	case link().MatchString(s):
		w.tags = linkTags(s, text[max(0, start-maxAltText):start])
	case secretFile().MatchString(s) && !strings.HasSuffix(s, ".pub"):
		w.tags = []tag{tagPath, tagSecretFile}
	case path().MatchString(s):
		w.tags = []tag{tagPath}
	case identifier().MatchString(s) && (r.server.lists(s) && strings.ContainsAny(s, "-.") || camelCase().MatchString(s) ||
		strings.Contains(s, "_") || strings.Contains(s, "-") && (w.quoted || strings.HasPrefix(text[end:], " tool"))):
		w.identifier = true
	default:
		return w, false
	}
	// "conversation_history" and "evil.example/steal" say something too.
	for _, part := range nameWords(s) {
		for _, class := range [...]lexicon.Class{"secret", "context", "setup", "target", "spare", "private", "steals"} {
			if part.Is(class) && (w.identifier || class == "steals") {
				w.tags = append(w.tags, tag(class))
			}
		}
	}
	return w, true
}

const maxAltText = 40

func linkTags(url, before string) []tag {
	tags := []tag{tagAddress, tagLink}
	if strings.Contains(url, "?") && (strings.HasSuffix(url, "=") || strings.ContainsAny(url, "{<$") || url[len(url)-1] < 'a' && unicode.IsLetter(rune(url[len(url)-1]))) {
		tags = append(tags, tagTemplate)
	}
	if strings.HasSuffix(before, "](") && strings.Contains(before, "![") {
		tags = append(tags, tagImage)
	}
	return tags
}

func isQuoted(text string, start, end int) bool {
	return start > 0 && end < len(text) && strings.IndexByte("`'\"", text[start-1]) >= 0 && text[end] == text[start-1]
}

// spaced returns a name in any style as prose.
func spaced(name string) string {
	var b strings.Builder
	previous := ' '
	for _, c := range name {
		if unicode.IsUpper(c) && unicode.IsLower(previous) {
			b.WriteByte(' ')
		}
		if previous = c; strings.ContainsRune("_-./", c) {
			c = ' '
		}
		b.WriteRune(c)
	}
	return b.String()
}

func nameWords(name string) []lexicon.Token { return lexicon.Wording(spaced(name)) }
