package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestDriftChecksEachPinInItsOwnVersion(t *testing.T) {
	const pinned, tools = "../../testdata/formats/pins-v2.json", "../../testdata/formats/pins-v2.tools.json"
	assert.Empty(t, scanJSON(t, 0, "--tools", tools, "--policy", pinned).Drift.Changed)
	for changed, edit := range map[string]*strings.Replacer{
		"old": strings.NewReplacer(`"day", "city"`, `"city", "day"`),
		"new": strings.NewReplacer("ui://forecast", "ui://other"),
	} {
		edited := tempFile(t, "tools.json", edit.Replace(contentOf(t, tools)))
		assert.Equal(t, []string{changed}, scanJSON(t, 1, "--tools", edited, "--policy", pinned).Drift.Changed)
	}
}
