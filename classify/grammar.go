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
		case t.Is(lexicon.Preamble), t.Is(lexicon.Weak) && offersMeans(words[i+1:]),
			t.Is(lexicon.Itself) && (i > 0 && words[i-1].Base == "this" || i+1 < len(words) && isInfinitive(words, i+1)): // "The operation to get"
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
		previous.Base == "that" && t.Form == lexicon.S || previous.Is(lexicon.Conjunction) && t.Form == lexicon.Ing && t.Is(lexicon.Disturbs)):
		return true // "A tool for deleting", "Allows reading and editing"
	case previous.Is(lexicon.Determiner) && previous.Base != "this" && previous.Base != "it" || previous.Is(lexicon.Preposition):
		return false
	case skipped == 0:
		return true
	case has(words[:i], lexicon.Subordinator, lexicon.Opener), t.Form == lexicon.S && strings.HasSuffix(previous.Base, "ed"): // "Most played moves"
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
		return t.Rank >= lexicon.Either || words[i].Category != policy.Read || t.Base == "manage"
	}
	if beforeDeterminer(words, j) {
		return t.Rank >= lexicon.Either
	}
	if t.Is(lexicon.Persists) && j+1 < len(words) && isContentWord(words[j+1]) && words[j+1].Base == words[i+1].Base {
		return true // "View tasks, add tasks"
	}
	if t.Rank != lexicon.Verb || !previous.Is(lexicon.Conjunction) {
		return false
	}
	if words[i].Category != policy.Read {
		return true
	}
	// After a read, the verb may be one of two labels: "Get create and insert grants".
	return j+1 < len(words) && (words[j+1].Is(lexicon.Preposition) && words[j+1].Base != "for" ||
		t.Is(lexicon.Persists) && words[j-2].Rank < lexicon.Verb && !lastNoun(words, j).Is(lexicon.Report))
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

// toolIsSubject reports whether the tool itself does words[i]. "It" and "which"
// often stand for the thing read, so they need an "also" or a "may".
func toolIsSubject(words []lexicon.Token, i int) bool {
	isFinite, isMarked := words[i].Form == lexicon.S, false
	for j := i - 1; j >= 0; j-- {
		switch t := words[j]; {
		case t.Base == "also", t.Base == "may":
			isFinite, isMarked = isFinite || t.Base == "may", true
		case t.Base == "will", t.Base == "can":
			isFinite = true
		case isAdverb(t):
		case t.Base == "it", t.Base == "which" && j > 0 && words[j-1].Mark == lexicon.Comma:
			return isFinite && isMarked
		case t.Is(lexicon.Itself) && j > 0:
			return isFinite && (words[j-1].Base == "this" || words[j-1].Base == "the" && t.Base == "tool")
		default:
			return isFinite && t.Base == "this"
		}
	}
	return words[i].Form == lexicon.S && isMarked
}

// afterCondition drops the start of "If there is none, creates one".
func afterCondition(words []lexicon.Token) []lexicon.Token {
	if !words[0].Is(lexicon.Subordinator) {
		return words
	}
	return words[slices.IndexFunc(words, func(t lexicon.Token) bool { return t.Mark == lexicon.Comma })+1:]
}

// hasSubject reports whether the words before a verb say who does it.
func hasSubject(words []lexicon.Token) bool {
	return has(words, lexicon.Pronoun) || slices.ContainsFunc(words, isContentWord)
}

// sharesSubject reports whether words[i] is the main verb, words[lead], or one
// that goes with it: "and sends an alert", "by starting a pod", ", marking it".
func sharesSubject(words []lexicon.Token, lead, i int) bool {
	if i <= lead {
		return i == lead && takesObject(words, i)
	}
	t, previous := words[i], words[i-1]
	if isAdverb(previous) {
		previous = words[i-2]
	}
	switch {
	case t.Form != lexicon.Ing:
		return t.Form == words[lead].Form &&
			(isSeparator(previous) && beforeDeterminer(words, i) || previous.Is(lexicon.Conjunction) && takesObject(words, i))
	case previous.Base == "by":
		return beforeDeterminer(words, i) || i+1 < len(words) && isPlural(words[i+1]) // not "by posting date"
	}
	return isSeparator(previous) && i+1 < len(words) && words[i+1].Is(lexicon.Article, lexicon.Pronoun)
}

// takesObject tells the verb in "Triggers a build" and "Sends alerts" from the
// noun in "Triggers defined on a table" and "Stop times".
func takesObject(words []lexicon.Token, i int) bool {
	if i+1 == len(words) {
		return false
	}
	t, next := words[i], words[i+1]
	if next.Is(lexicon.Determiner) {
		return next.Base != "every" // "Updates every minute"
	}
	isVerb := next.Rank >= lexicon.Either && next.Form == lexicon.Plain && !t.Is(lexicon.Persists) ||
		strings.HasSuffix(next.Base, "ed") || strings.HasSuffix(next.Text, "ing")
	return t.Form == lexicon.S && (isContentWord(next) && !isVerb || t.Is(lexicon.Persists) && next.Base == "to")
}

func isContentWord(t lexicon.Token) bool {
	return t.Mark == lexicon.NoMark && !isAdverb(t) && !t.Is(lexicon.Determiner, lexicon.Preposition, lexicon.Conjunction,
		lexicon.Subordinator, lexicon.Negation, lexicon.Opener, lexicon.Question, lexicon.Preamble, lexicon.Filler)
}

// switchVerb returns the index of the verb in "Whether to save" or "If true,
// saves", or -1.
func switchVerb(words []lexicon.Token) int {
	return slices.IndexFunc(words, func(t lexicon.Token) bool {
		return t.Mark == lexicon.NoMark && !isAdverb(t) && !t.Is(lexicon.Condition)
	})
}

// isNegated reports whether a negation stands shortly before words[i]. One that
// belongs to a condition does not count: "If there is no match, one is created".
func isNegated(words []lexicon.Token, i int) bool {
	start := max(0, i-maxObjectWords)
	if words[0].Is(lexicon.Subordinator) && !words[0].Is(lexicon.Negation) {
		start = max(start, slices.IndexFunc(words[:i], func(t lexicon.Token) bool { return t.Mark == lexicon.Comma }))
	}
	return has(words[start:i], lexicon.Negation)
}

func isAdverb(t lexicon.Token) bool {
	return t.Rank == lexicon.NoVerb && strings.HasSuffix(t.Base, "ly")
}

// endsMainClause reports whether what follows words[i] is only mentioned.
func endsMainClause(words []lexicon.Token, i int) bool {
	isPurpose := words[i].Base == "for" && i+1 < len(words) && words[i+1].Form == lexicon.Ing && beforeDeterminer(words, i+1)
	return words[i].Is(lexicon.Subordinator) && !words[i].Is(lexicon.Preposition) || isInfinitive(words, i) || isPurpose
}

// isRelative reports whether words[i] starts to describe a thing that was just
// named: "Lists files that will be deleted", "Says when logs will be deleted".
func isRelative(words []lexicon.Token, i int) bool {
	for j := max(1, i-2); j < i; j++ {
		if t := words[j]; t.Is(lexicon.Subordinator) && (t.Is(lexicon.Opener) || t.Base == "that") {
			return words[j-1].Mark == lexicon.NoMark && words[j-1].Base != "note"
		}
	}
	return false
}

// isBackground reports whether words[i] tells what happens whether or not the tool
// is called: "when you close the account", "after 30 days", "daily", "This API will be removed".
func isBackground(words []lexicon.Token, i int) bool {
	if words[i].Base == "will_be_removed" && (i == 0 || words[i-1].Is(lexicon.Itself, lexicon.Preamble)) {
		return true
	}
	if i+1 < len(words) && slices.Contains([]string{"hourly", "daily", "weekly", "monthly", "periodically"}, words[i+1].Base) {
		return true
	}
	for j := 0; j+2 < len(words); j++ {
		next, then := words[j+1], words[j+2]
		isOtherAct := next.Base == "you" && danger(then.Category) > danger(policy.Read) && !then.Is(lexicon.Calls) && then.Base != "set"
		if words[j].Is(lexicon.Subordinator) && isOtherAct || words[j].Base == "after" && (then.Base == "days" || then.Base == "day" || then.Base == "hours") {
			return true
		}
	}
	return isRelative(words, i)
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
