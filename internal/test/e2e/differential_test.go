package e2e

import (
	"flag"
	"fmt"
	"hash/crc64"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/toolbailiff/bailiff/policy"
)

var (
	differentialSeed     = flag.Uint64("differential.seed", 1, "seed of the differential test's messages")
	differentialMessages = flag.Int("differential.messages", 400, "how many messages the differential test sends to each stack")

	differentialTools = []string{"pay_map", "pay_struct", "pay_typed", "batch"}
)

// Whatever a message looks like, a handler that runs has decoded a call that the policy allows.
func TestDifferential(t *testing.T) {
	Each(t, func(t *testing.T, stack Stack) {
		trial := runTrial(t, stack, differentialPolicy)
		assert.Empty(t, trial.breaches)

		// A guard that refused everything, or everything unusual, would pass so far.
		share := *differentialMessages / len(differentialTools)
		for _, tool := range differentialTools {
			assert.Greater(t, trial.runs[tool], share/8, "runs of %s", tool)
		}
		assert.Greater(t, trial.changedRuns, *differentialMessages/10, "runs of changed messages")
	})
}

// The messages prove something only if they do harm where there is no guard.
func TestDifferentialBreachesABareServer(t *testing.T) {
	Each(t, func(t *testing.T, stack Stack) {
		assert.Greater(t, len(runTrial(t, stack, "").breaches), *differentialMessages/10)
	}, func(s Stack) bool { return s.Adapter == InSDK && s.Era == Legacy })
}

// A trial is what came of sending generated messages to one stack.
type trial struct {
	breaches    []string
	runs        map[string]int
	changedRuns int
}

func runTrial(t *testing.T, stack Stack, policyText string) trial {
	tools := &decoders{runs: map[string][]decodedCall{}}
	sent, changed := map[int]string{}, map[int]bool{}
	// The subtest's end stops the server, so that every handler has finished.
	t.Run("send", func(t *testing.T) {
		d := &drafter{Rand: rand.New(rand.NewPCG(*differentialSeed, crc64.Checksum([]byte(stack.String()), crc64.MakeTable(crc64.ISO))))}
		server := Start(t, stack, tools.config(policyText))
		raw := server.Raw(policy.Caller{})
		for serial := 1; serial <= *differentialMessages; serial++ {
			tool := differentialTools[serial%len(differentialTools)]
			sent[serial], changed[serial] = d.message(serial, tool, stack.Era)
			if stack.Transport == HTTP {
				d.setHeaders(raw, tool)
				raw.Do(sent[serial])
			} else if !sendAndDrain(raw, sent[serial], serial) {
				raw = server.Raw(policy.Caller{})
			}
		}
	})

	tools.mu.Lock()
	defer tools.mu.Unlock()
	result := trial{runs: map[string]int{}}
	for handler, calls := range tools.runs {
		result.runs[handler] = len(calls)
		for _, call := range calls {
			if !call.allowed() {
				result.breaches = append(result.breaches, fmt.Sprintf("%s decoded %+v from %s\n", handler, call, sent[call.Serial]))
			}
			if changed[call.Serial] {
				result.changedRuns++
			}
		}
	}
	t.Logf("runs: %v, of which %d from changed messages; %d breaches", result.runs, result.changedRuns, len(result.breaches))
	return result
}

// setHeaders mostly tells the truth about the message as it was first drafted.
func (d *drafter) setHeaders(raw *Raw, tool string) {
	raw.Header.Set("Mcp-Method", "tools/call")
	raw.Header.Set("Mcp-Name", tool)
	raw.Header.Del("Mcp-Protocol-Version")
	switch d.IntN(16) {
	case 0:
		raw.Header.Set("Mcp-Name", "wipe")
	case 1:
		raw.Header.Set("Mcp-Method", "ping")
	case 2, 3:
		raw.Header["Mcp-Protocol-Version"] = nil // Without it the official SDK runs batches.
	}
}

// sendAndDrain reports whether the stdio connection outlived the message. The
// message may get any number of replies, so a ping marks their end.
func sendAndDrain(raw *Raw, message string, serial int) bool {
	mark := fmt.Sprintf(`"after %d"`, serial)
	raw.Send(message)
	raw.Send(fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"method":"ping","params":%s}`, mark, raw.Params("")))
	for {
		if last := raw.Receive().Last(); last == "" || strings.Contains(last, mark) {
			return last != ""
		}
	}
}
