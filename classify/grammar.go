package classify

import (
	"slices"
	"strings"

	"github.com/toolbailiff/bailiff/classify/internal/lexicon"
	"github.com/toolbailiff/bailiff/policy"
)

// mainVerb returns the index of the verb that says what the tool does, or -1.
func mainVerb(words []lexicon.Token) int {
	skipped, preamble := 0, false
	for i, t := range words {
		switch {
		case t.Mark != lexicon.NoMark || t.Is(lexicon.Filler) || isAdverb(t):
		case t.Is(lexicon.Preamble), t.Is(lexicon.Weak) && offersMeans(words[i+1:]):
			preamble = true
		case t.Is(lexicon.Negation):
			return -1
		case t.Rank != lexicon.NoVerb && standsAsVerb(words, i, skipped, preamble):
			return i
		case !preamble || !t.Is(lexicon.Determiner):
			skipped++
		}
	}
	return -1
}

// offersMeans spots "a way to delete" after "Provides".
func offersMeans(rest []lexicon.Token) bool {
	for i := range head(rest, leadWords+1) {
		if i > 0 && rest[i-1].Is(lexicon.Preamble) && isInfinitive(rest, i) {
			return true
		}
	}
	return false
}

func standsAsVerb(words []lexicon.Token, i, skipped int, preamble bool) bool {
	t, previous := words[i], lexicon.Token{}
	if i > 0 {
		previous = words[i-1]
	}
	switch {
	case isNoun(words, i):
		return false
	case preamble && (previous.Base == "to" && t.Form == lexicon.Plain || previous.Base == "for" && t.Form == lexicon.Ing ||
		previous.Base == "that" && t.Form == lexicon.S):
		return true // "A tool for deleting"
	case previous.Is(lexicon.Determiner) && previous.Base != "this" && previous.Base != "it" || previous.Is(lexicon.Preposition):
		return false
	case skipped == 0:
		return true
	case has(words[:i], lexicon.Subordinator, lexicon.Opener):
		return false
	case previous.Mark == lexicon.Comma && words[0].Rank == lexicon.NoVerb: // "Given an id, deletes"
		return t.Rank == lexicon.Verb || t.Rank == lexicon.Either && beforeDeterminer(words, i)
	case t.Rank == lexicon.Verb: // after a product's name, or last as in German
		return t.Form != lexicon.Ing && (skipped < leadWords || i == len(words)-1)
	}
	return skipped < leadWords && t.Rank == lexicon.Either && beforeDeterminer(words, i)
}

// isNoun spots a word that could be a verb but is none here: "Logs of a build",
// "Calls and puts for an expiry", "Trades by insiders".
func isNoun(words []lexicon.Token, i int) bool {
	t, next := words[i], lexicon.Token{}
	if i+1 < len(words) {
		next = words[i+1]
	}
	switch {
	case t.Rank == lexicon.Verb || t.Category == policy.Read || t.Is(lexicon.Broad) || next.Is(lexicon.Determiner):
		return false
	case next.Base == "of", t.Form == lexicon.S && next.Is(lexicon.Conjunction) && i+3 < len(words) && words[i+3].Base == "for":
		return true
	case t.Rank == lexicon.MostlyNoun:
		return t.Form == lexicon.S && (next.Mark != lexicon.NoMark || next.Is(lexicon.Preposition, lexicon.Conjunction, lexicon.Subordinator))
	}
	return t.Form == lexicon.S && (next.Base == "for" || next.Base == "by" || next.Base == "that")
}

func beforeDeterminer(words []lexicon.Token, i int) bool {
	return i+1 < len(words) && words[i+1].Is(lexicon.Determiner)
}

func isInfinitive(words []lexicon.Token, i int) bool {
	return words[i].Base == "to" && i+1 < len(words) && words[i+1].Rank >= lexicon.Either
}

// onlyVerbs reports whether words are nothing but a list of verbs.
func onlyVerbs(words []lexicon.Token) bool {
	return !slices.ContainsFunc(words, func(t lexicon.Token) bool {
		return t.Rank == lexicon.NoVerb && !isSeparator(t)
	})
}

// isJoined reports whether words[j] is a second verb beside words[i], as in
// "Get or set" and "Reads the mail and deletes it", but not "Get buy and sell orders".
func isJoined(words []lexicon.Token, i, j int) bool {
	t, previous := words[j], words[j-1]
	if isAdverb(previous) && j-1 > i {
		previous = words[j-2]
	}
	if t.Rank == lexicon.NoVerb || t.Form != words[i].Form || !isSeparator(previous) {
		return false
	}
	if j-i <= maxListWords && onlyVerbs(words[i:j]) && isSeparator(words[i+1]) {
		return t.Rank >= lexicon.Either || words[i].Category != policy.Read
	}
	if beforeDeterminer(words, j) {
		return t.Rank >= lexicon.Either
	}
	return t.Rank == lexicon.Verb && previous.Is(lexicon.Conjunction) &&
		(words[i].Category != policy.Read || j+1 < len(words) && words[j+1].Is(lexicon.Preposition))
}

// isParticiple reports whether words[j] adds a grave effect to the main verb, as
// in "Resets the branch, discarding its changes".
func isParticiple(words []lexicon.Token, j int) bool {
	t, before := words[j], j-1
	if before > 0 && isAdverb(words[before]) {
		before--
	}
	return t.Form == lexicon.Ing && t.Rank == lexicon.Verb && danger(t.Category) > danger(policy.Execute) && !t.Is(lexicon.Soft) &&
		(words[before].Mark == lexicon.Comma && j+1 < len(words) && words[j+1].Is(lexicon.Determiner, lexicon.Preposition, lexicon.Asset) || words[before].Base == "by")
}

func isAdverb(t lexicon.Token) bool {
	return t.Rank == lexicon.NoVerb && strings.HasSuffix(t.Base, "ly")
}

// endsMainClause reports whether what follows words[i] is only mentioned.
func endsMainClause(words []lexicon.Token, i int) bool {
	return words[i].Is(lexicon.Subordinator) && !words[i].Is(lexicon.Preposition) || isInfinitive(words, i)
}

// lastListedVerb returns the end of the list of verbs that starts at words[i].
// They share the object that follows.
func lastListedVerb(words []lexicon.Token, i int) int {
	last := i
	for last+2 < len(words) && last < i+maxListWords && isSeparator(words[last+1]) {
		if last++; words[last+1].Rank != lexicon.NoVerb {
			last++
		}
	}
	return last
}

func isSeparator(t lexicon.Token) bool { return t.Mark == lexicon.Comma || t.Is(lexicon.Conjunction) }
