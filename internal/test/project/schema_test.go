package project

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
)

// The library loads files, panics and runs without bounds unless it is told not to.
func TestOnePackageImportsTheSchemaLibrary(t *testing.T) {
	var importers []string
	for _, p := range goList(t, "./...") {
		if slices.Contains(p.Imports, "github.com/santhosh-tekuri/jsonschema/v5") {
			importers = append(importers, p.ImportPath)
		}
	}
	assert.Equal(t, []string{module + "internal/schema"}, importers)
}
