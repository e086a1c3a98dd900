package main

import (
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheCommandDependsOnNoSDK(t *testing.T) {
	packages, err := exec.CommandContext(t.Context(), "go", "list", "-deps", ".").Output()
	require.NoError(t, err)
	require.Contains(t, string(packages), "/internal/wire/jsonrpc\n")
	assert.NotContains(t, string(packages), "github.com/modelcontextprotocol/")
	assert.NotContains(t, string(packages), "github.com/mark3labs/")
}
