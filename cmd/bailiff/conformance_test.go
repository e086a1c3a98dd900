package main

import (
	"cmp"
	"encoding/json"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/internal/test/testenv"
)

// conformanceTools returns Node 22 or later and the folder of the suites, or
// skips. Setting $NODE22 to that program makes the test a must.
func conformanceTools(t *testing.T) (node, suites string) {
	node, lacking := cmp.Or(os.Getenv("NODE22"), "node"), t.Skip
	if os.Getenv("NODE22") != "" {
		lacking = t.Fatal
	}
	if exec.CommandContext(t.Context(), node, "-e", "process.exit(parseInt(process.versions.node) >= 22 ? 0 : 1)").Run() != nil {
		lacking("the conformance suite needs Node 22, on PATH or in $NODE22")
	}
	suites = filepath.Join(testenv.Root(t), "testdata", "conformance", "node_modules")
	if _, err := os.Stat(suites); err != nil {
		lacking("the conformance suite is not installed: run `npm ci --ignore-scripts` in testdata/conformance")
	}
	return node, suites
}

func TestConformanceIsTheSameThroughAGateway(t *testing.T) {
	node, suites := conformanceTools(t)
	server := filepath.Join(t.TempDir(), "everything-server.exe")
	output, err := exec.CommandContext(t.Context(), "go", "build", "-o", server, "github.com/modelcontextprotocol/go-sdk/conformance/everything-server").CombinedOutput()
	require.NoError(t, err, "%s", output)

	for suite, era := range map[string]struct {
		serverFlag string
		suiteFlags []string
	}{
		"legacy-suite": {"-stateless=false", nil},
		"modern-suite": {"-stateless=true", []string{"--spec-version", "2026-07-28"}},
	} {
		t.Run(suite, func(t *testing.T) {
			command := append([]string{filepath.Join(suites, suite, "dist", "index.js"), "server", "--suite", "all"}, era.suiteFlags...)
			direct := runConformance(t, node, command, startConformanceServer(t, server, era.serverFlag))
			for _, scenario := range []string{"tools-call-simple-text", "dns-rebinding-protection"} {
				require.Regexp(t, "SUCCESS", direct[scenario], "%s must pass directly, or the comparison means nothing", scenario)
			}

			gateway, log := bailiffProcess(t, "proxy", "--policy", tempFile(t, "p.json", `{"version": "1", "default": "allow"}`),
				"--state", "memory", "--listen", "0", "--upstream", startConformanceServer(t, server, era.serverFlag))
			startUntilTheEnd(t, gateway)
			assert.Equal(t, direct, runConformance(t, node, command, log.await(t, `guarding \S+ at (\S+)`)), log)
			t.Logf("%d scenarios", len(direct))
		})
	}
}

// startConformanceServer returns the URL of a new server. It cannot be told to
// choose a port and name it, so one is found for it.
func startConformanceServer(t *testing.T, program, flag string) string {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	address := free.Addr().String()
	require.NoError(t, free.Close())
	startUntilTheEnd(t, exec.CommandContext(t.Context(), program, "-http", address, flag))
	require.Eventually(t, func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	}, patience, 5*time.Millisecond)
	return "http://" + address + "/mcp"
}

var scenarioFolder = regexp.MustCompile(`^server-(.*)-\d{4}-\d\d-\d\dT`)

// runConformance returns how the checks of each scenario came out.
func runConformance(t *testing.T, node string, command []string, url string) map[string][]string {
	dir := t.TempDir()
	// The suite's status says only whether every check passed.
	output, _ := exec.CommandContext(t.Context(), node, append(slices.Clone(command), "--url", url, "--output-dir", dir)...).CombinedOutput()
	require.Contains(t, string(output), "Total: ")
	folders, err := os.ReadDir(dir)
	require.NoError(t, err)

	results := map[string][]string{}
	for _, folder := range folders {
		var checks []struct{ ID, Status string }
		require.NoError(t, json.Unmarshal([]byte(contentOf(t, filepath.Join(dir, folder.Name(), "checks.json"))), &checks))
		var verdicts []string
		for _, check := range checks {
			if check.Status != "INFO" { // a log line, not a verdict
				verdicts = append(verdicts, check.ID+" "+check.Status)
			}
		}
		results[scenarioFolder.FindStringSubmatch(folder.Name())[1]] = slices.Sorted(slices.Values(verdicts))
	}
	return results
}
