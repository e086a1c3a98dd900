package classify

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/toolbailiff/bailiff/classify/internal/lexicon"
	"github.com/toolbailiff/bailiff/policy"
)

// dropPrefix takes from the name the product or the group that it starts with,
// which may look like a verb: "deploy__list_sites", "close_search_leads".
func (d *definition) dropPrefix(description sign) {
	words := d.name.words
	n := max(d.namespaceWords(), d.productWords(description))
	mayBeVerb := func(t lexicon.Token) bool { return t.Rank != lexicon.NoVerb }
	if slices.ContainsFunc(words[:n], mayBeVerb) && !slices.ContainsFunc(words[:n], isGraveVerb) { // not "delete__list"
		d.name.words = words[n:]
	}
}

func isGraveVerb(t lexicon.Token) bool {
	return t.Rank == lexicon.Verb && t.Form == lexicon.Plain && danger(t.Category) > danger(policy.Execute)
}

// namespaceWords counts the words that a mark sets apart from a rest that opens or ends with a verb.
func (d *definition) namespaceWords() int {
	words, last := d.name.words, len(d.name.words)-1
	isVerb := func(i int) bool { return words[i].Rank >= lexicon.Either && words[i].Form == lexicon.Plain }
	for i := 1; i <= last; i++ {
		if !d.isSetApart(i) || i < last && d.isSetApart(i+1) || has(words[:i], lexicon.Conjunction) {
			continue
		}
		// In "deploy__test" and "create__mailing_list" the last word may be the object.
		endsWithVerb := isVerb(last) && (words[last].Rank == lexicon.Verb || words[last].Is(lexicon.Retrieval) && (i == last || isPlural(words[last-1])))
		mayAct := i < last && words[i].Form == lexicon.Plain && danger(words[i].Category) > danger(policy.Read) // "search__index_pages"
		isProduct := i == 1 && words[0].Category == policy.Read && (mayAct || !words[0].Is(lexicon.Retrieval))  // "monitor__downtime"
		if i < last && isVerb(i) || endsWithVerb || isProduct {
			return i
		}
	}
	return 0
}

// isSetApart reports whether the mark of a namespace stands before the name's ith word.
func (d *definition) isSetApart(i int) bool {
	previous := d.name.words[i-1]
	between := d.name.text[previous.End():d.name.words[i].Start]
	return strings.Contains(between, "__") || strings.Contains(between, "::") || previous.Base == "controller" && between != ""
}

// productWords counts the words before the verb of a name whose description says
// that it reads, if that shows the first of them to be no verb.
func (d *definition) productWords(description sign) int {
	words := d.name.words
	if len(words) < 2 || description.category != policy.Read || description.verb.Rank == lexicon.NoVerb || words[0].Category == policy.Read {
		return 0
	}
	isApart := strings.Contains(d.name.text[words[0].End():words[1].Start], "__")
	if isApart || d.usesAsProperNoun(words[0]) {
		return 1
	}
	// "set_list_price" and "send_get_request" are about a list and a get.
	verb := slices.IndexFunc(words, func(t lexicon.Token) bool { return t.Is(lexicon.Retrieval) && t.Form == lexicon.Plain })
	if verb < 0 || has(words[:verb], lexicon.Conjunction) {
		return 0
	}
	isRepeated := description.firm && description.verb.Base == words[verb].Base
	isSure := description.firm && words[verb].Rank == lexicon.Verb || isRepeated && (words[0].Rank < lexicon.Verb || isPlural(words[verb-1]))
	if verb == len(words)-1 && !isSure || verb < len(words)-1 && has(words[:verb], lexicon.Preposition) {
		return 0 // "invite_get" and "ApplyUpdates_List", but not "save_search" or "add_to_list_end"
	}
	if isRepeated || !has(words[:verb], lexicon.Disturbs, lexicon.Persists, lexicon.Calls) && words[0].Base != "set" {
		return verb
	}
	return 0
}

// usesAsProperNoun reports whether the description writes a word of the name with
// a capital where no verb would stand: "List leads from Close".
func (d *definition) usesAsProperNoun(word lexicon.Token) bool {
	words := head(d.description.words, contextWords)
	for i := 1; i < len(words); i++ {
		first, _ := utf8.DecodeRuneInString(words[i].Text)
		if previous := words[i-1]; words[i].Base == word.Base && words[i].Form == lexicon.Plain && unicode.IsUpper(first) &&
			previous.Mark == lexicon.NoMark && previous.Base != "to" && !previous.Is(lexicon.Conjunction) && !beforeDeterminer(words, i) {
			return true
		}
	}
	return false
}
