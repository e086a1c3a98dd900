package classify

import (
	"slices"

	"github.com/toolbailiff/bailiff/classify/internal/lexicon"
	"github.com/toolbailiff/bailiff/classify/internal/params"
)

// namesOutput reports whether a parameter says where on disk the tool leaves its result.
func namesOutput(p params.Param) bool {
	if !p.Text || len(p.Enum) > 0 {
		return false
	}
	if parameter(p).Is(lexicon.WritesTo) {
		return true
	}
	name, text := lexicon.Name(clip(p.Name, maxParamText)), clip(p.Description, maxParamText)
	about := passage{"", text, lexicon.Prose(text)}
	if _, stores := storesOnDisk(about); stores {
		return true
	}
	if len(name) == 0 {
		return false
	}
	first, last := name[0], name[len(name)-1]
	stores := first.Is(lexicon.Stores) && first.Rank != lexicon.NoVerb
	if last.Is(lexicon.Disk) && (stores || first.Is(lexicon.Outward)) || stores && last.Base == "to" {
		return true // "output_csv_path", "save_to_folder", "write_to"
	}
	if !has(name, lexicon.Disk, lexicon.Outward) && !has(head(about.words, leadWords), lexicon.Disk) {
		return false
	}
	for _, sentence := range split(about.words, lexicon.Stop) {
		for i := 1; i < len(sentence); i++ {
			t, previous := sentence[i], sentence[i-1]
			// "Name to save it under" and "where it will be written", "file to create", but not "where it is stored".
			isPlace := i > 1 && previous.Base == "to" && (sentence[i-2].Is(lexicon.Disk) && t.Base == "create" && i+1 == len(sentence) || sentence[i-2].Base == "where" && t.Base == "put")
			isPlace = isPlace || t.Base == "receive" && i > 1 && sentence[i-2].Is(lexicon.Disk) // "the file that receives it"
			// "Path for the downloaded image", but not "for the screenshot to analyze".
			isFor := i > 1 && sentence[i-2].Base == "for" && (i+1 == len(sentence) || !isInfinitive(sentence, i+1))
			isPlace = isPlace || t.Is(lexicon.Made) && (isFor || previous.Base == "be")
			if isPlace || t.Is(lexicon.Stores) && t.Base != "download" && (previous.Base == "to" || previous.Base == "be" || t.Form == lexicon.Ing && previous.Base == "for") && !isNegated(sentence, i) ||
				i <= leadWords+1 && previous.Is(lexicon.Outward) && t.Is(lexicon.Disk) && !has(sentence, lexicon.Retrieval) {
				return true
			}
		}
	}
	return false
}

// withoutOutputs returns the parameters less those that name an output and may
// be left out, and the names of those.
func withoutOutputs(all []params.Param) (rest []params.Param, outputs []string) {
	rest = slices.DeleteFunc(slices.Clone(all), func(p params.Param) bool {
		isOutput := !p.Required && namesOutput(p) && memberPath("args", p.Name) != ""
		if isOutput {
			outputs = append(outputs, p.Name)
		}
		return isOutput
	})
	return rest, outputs
}
