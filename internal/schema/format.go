package schema

import (
	"errors"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"github.com/toolbailiff/bailiff/internal/match"
	"github.com/toolbailiff/bailiff/internal/schema/pattern"
)

// maxFormatted bounds a string under any format but an address, which may hold
// a whole file. The library splits the others into pieces that are larger than they.
const maxFormatted = 1 << 16

var addressFormats = []string{"uri", "iri", "uri-reference", "iri-reference", "uriref"}

var (
	clock    = match.Lazy(`^([01]\d|2[0-3]):[0-5]\d(:[0-5]\d(\.\d+)?)?$`)
	duration = match.Lazy(strings.ReplaceAll(`^[-+]?P(#W|(#Y)?(#M)?(#D)?(T(#H)?(#M)?(#S)?)?)$`, "#", `[-+]?\d+([.,]\d+)?`))
)

// formatOf returns the test for a subschema's format, or nil if that is only an annotation.
func formatOf(part *Part, use Use) func(string) bool {
	inLibrary := jsonschema.Formats[part.Format]
	if inLibrary == nil || use == Input && !isOldDraft(part) {
		return nil
	}
	strict := func(text string) bool { return inLibrary(text) }
	switch {
	case part.Format == "regex":
		return pattern.WellFormed
	case use == Condition:
		return strict
	}
	// The TypeScript SDK publishes draft-07, and zod means ISO 8601 and the URL
	// Standard by these names, which allow more than the RFCs that the draft cites.
	switch part.Format {
	case "date-time", "time", "duration":
		if part.Pattern != nil {
			return nil // it spells out what is meant
		}
	}
	switch part.Format {
	case "date-time":
		return func(text string) bool {
			const minutes = len("2006-01-02T15:04")
			return strict(text) || len(text) > minutes && strict(text[:minutes]+":00"+text[minutes:])
		}
	case "time":
		return func(text string) bool { return strict(text) || clock().MatchString(text) }
	case "duration":
		return func(text string) bool {
			return duration().MatchString(text) && !strings.ContainsAny(text[len(text)-1:], "PT")
		}
	case "uri":
		return func(text string) bool { return strict(text) || strict(strings.ReplaceAll(text, "%", "_")) }
	}
	return strict
}

func (c *Checker) hasFormat(s *subschema, text []byte) bool {
	defer func() { // the library's tests parse text by hand
		if recover() != nil {
			c.giveUp(errors.New("a format cannot be applied to a string"))
		}
	}()
	const stepsToStart = 100
	stepsPerByte := 4
	switch {
	case slices.Contains(addressFormats, s.Format):
	case len(text) > maxFormatted:
		return c.giveUp(ErrTooComplex)
	case s.Format == "regex":
		stepsPerByte = 300
	case s.Format == "duration":
		stepsPerByte = 30
	}
	return c.spend(stepsToStart+stepsPerByte*len(text)) && s.format(string(text))
}
