// Package lexicon is the classifier's vocabulary, and cuts text into its words.
//
// The vocabulary is data, in the words folder: verbs.txt explains the format of
// the word lists, and pairs.rules that of the rules for a verb with an object.
package lexicon

import (
	"embed"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"github.com/toolbailiff/bailiff/policy"
)

// A Class is a set of words, named by a section of the word lists.
type Class string

// The classes that the classifier asks about. The word lists explain each.
const (
	Retrieval Class = "retrieval"
	Weak      Class = "weak"
	Broad     Class = "broad"
	Homonym   Class = "homonym"
	Soft      Class = "soft"
	Examines  Class = "examines"
	Calls     Class = "calls"
	Yields    Class = "yields"
	Answers   Class = "answers"
	Nominal   Class = "nominal"
	Persists  Class = "persists"
	Shapes    Class = "shapes"
	Edits     Class = "edits"
	Disturbs  Class = "disturbs"
	Records   Class = "records"
	Adds      Class = "adds"
	Ends      Class = "ends"
	glues     Class = "glues"

	Information Class = "information"
	Actor       Class = "actor"
	Report      Class = "report"
	Progress    Class = "progress"
	Paperwork   Class = "paperwork"
	Payment     Class = "payment"
	Asset       Class = "asset"
	Finance     Class = "finance"
	Code        Class = "code"
	Device      Class = "device"
	Hardware    Class = "hardware"
	Database    Class = "database"
	NotQuery    Class = "not-query"
	Screen      Class = "screen"
	Control     Class = "control"
	Outcome     Class = "outcome"
	SQL         Class = "sql"
	artifact    Class = "artifact"

	Determiner   Class = "determiner"
	Article      Class = "article"
	Pronoun      Class = "pronoun"
	Preposition  Class = "preposition"
	Conjunction  Class = "conjunction"
	Subordinator Class = "subordinator"
	Negation     Class = "negation"
	Preamble     Class = "preamble"
	Filler       Class = "filler"
	Opener       Class = "opener"
	Question     Class = "question"
	Irreversible Class = "irreversible"
	Spends       Class = "spends"
	SideEffect   Class = "side-effect"
	Stores       Class = "stores"
	Outward      Class = "outward"
	Made         Class = "made"
	Changed      Class = "changed"
	Disk         Class = "disk"
	ReadOnly     Class = "readonly"
	Hedge        Class = "hedge"
	Other        Class = "other"
	Itself       Class = "itself"
	Condition    Class = "condition"
	Particle     Class = "particle"
	Menu         Class = "menu"

	Runs           Class = "runs"
	MayRun         Class = "may-run"
	Query          Class = "query"
	Selects        Class = "selects"
	NamesTool      Class = "names-tool"
	MayNameTool    Class = "may-name-tool"
	HoldsArguments Class = "holds-arguments"
	WritesTo       Class = "writes-to"
	Changes        Class = "changes"
	Boilerplate    Class = "boilerplate"
	Sum            Class = "sum"
	Size           Class = "size"
	Payee          Class = "payee"
)

// A Rank says how surely a word is a verb.
type Rank int

// The ranks, in rising order.
const (
	NoVerb Rank = iota
	MostlyNoun
	Either
	Verb
)

// A Word is what the vocabulary knows of a word or a phrase.
type Word struct {
	Base     string          // lower case, without accents or ending
	Category policy.Category // of a tool that does this; empty if Rank is NoVerb
	Rank     Rank
	classes  []Class
}

// Is reports whether the word is in any of the classes.
func (w Word) Is(classes ...Class) bool {
	return slices.ContainsFunc(classes, func(c Class) bool { return slices.Contains(w.classes, c) })
}

// Parameter looks up a parameter's name as one word.
func Parameter(name string) Word {
	name = strings.ReplaceAll(strings.ReplaceAll(name, "_", ""), "-", "")
	return vocabulary().parameters[strings.ToLower(name)]
}

type lexicon struct {
	words      map[string]Word
	parameters map[string]Word
	starts     map[string]bool // every proper beginning of a phrase
	pairs      []pair
	traits     *lexicon // kept apart, so that its words and phrases change no category
	orders     *lexicon // likewise
}

func newLexicon() *lexicon {
	return &lexicon{words: map[string]Word{}, parameters: map[string]Word{}, starts: map[string]bool{}}
}

//go:embed words
var files embed.FS

// vocabulary is read on first use, and never changes.
var vocabulary = sync.OnceValue(func() *lexicon {
	l, err := load(files)
	if err != nil {
		panic("classify: the built-in vocabulary is faulty: " + err.Error())
	}
	return l
})

func load(files fs.FS) (*lexicon, error) {
	l := newLexicon()
	l.traits, l.orders = newLexicon(), newLexicon()
	entries, err := fs.ReadDir(files, "words")
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		text, err := fs.ReadFile(files, "words/"+entry.Name())
		if err != nil {
			return nil, err
		}
		switch entry.Name() {
		case "pairs.rules":
			l.pairs, err = parsePairs(string(text))
		case "parameters.txt":
			err = parseWords(l.parameters, string(text))
		case "traits.txt":
			err = parseWords(l.traits.words, string(text))
		case "orders.txt", "orders-foreign.txt":
			err = parseWords(l.orders.words, string(text))
		default:
			err = parseWords(l.words, string(text))
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", entry.Name(), err)
		}
	}
	l.index()
	l.traits.index()
	l.orders.index()
	return l, nil
}

// index makes known the words that only pairs name, and the starts of phrases.
func (l *lexicon) index() {
	for _, p := range l.pairs {
		for _, word := range slices.Concat(p.verbs.words, p.objects.words, p.context.words) {
			if _, ok := l.words[word]; !ok {
				l.words[word] = Word{Base: word}
			}
		}
	}
	for word := range l.words {
		for i, r := range word {
			if r == '_' {
				l.starts[word[:i]] = true
			}
		}
	}
}

func parseWords(words map[string]Word, text string) error {
	var section Word
	for line := range strings.Lines(text) {
		line, _, _ = strings.Cut(line, "#")
		if header, ok := strings.CutPrefix(strings.TrimSpace(line), "["); ok {
			section = parseSection(strings.TrimSuffix(header, "]"))
			continue
		}
		for field := range strings.FieldsSeq(line) {
			for _, base := range expand(fold(field)) {
				word := words[base]
				if section.Rank != NoVerb {
					if word.Rank != NoVerb && word.Category != section.Category {
						return fmt.Errorf("%q is both %s and %s", base, word.Category, section.Category)
					}
					word.Category, word.Rank = section.Category, max(word.Rank, section.Rank)
				}
				word.Base, word.classes = base, append(word.classes, section.classes...)
				words[base] = word
			}
		}
	}
	return nil
}

func parseSection(header string) Word {
	var section Word
	for name := range strings.FieldsSeq(header) {
		if rank := slices.Index([]string{"noun", "either", "verb"}, name); rank >= 0 {
			section.Rank = MostlyNoun + Rank(rank)
		} else if isCategory(name) {
			section.Category = policy.Category(name)
		} else {
			section.classes = append(section.classes, Class(name))
		}
	}
	return section
}

func isCategory(name string) bool {
	switch policy.Category(name) {
	case policy.Read, policy.Write, policy.Execute, policy.Destructive, policy.Financial:
		return true
	}
	return false
}

// expand turns "elimin/ar/a" into "eliminar" and "elimina".
func expand(field string) []string {
	parts := strings.Split(field, "/")
	if len(parts) == 1 {
		return parts
	}
	for i := 1; i < len(parts); i++ {
		parts[i] = parts[0] + parts[i]
	}
	return parts[1:]
}
