package main

import (
	"fmt"
	"strings"
)

// Every engine enforces the same rule for each of its tools: the amount is at
// most the tool's own bound, the currency is on a list, and the note does not
// match notePattern. Any other tool is refused.
const (
	noteWord    = "password"
	notePattern = "(?i)" + noteWord
)

func toolName(i int) string { return fmt.Sprintf("create_refund_%05d", i) }

func boundOf(i int) int { return 500 + i }

// A decider goes from the raw bytes of a call's arguments to yes or no.
type decider func(tool string, arguments []byte) bool

// check fails if the decider gets a call wrong.
func (decide decider) check(tools int) error {
	for _, i := range []int{0, tools - 1} {
		for _, c := range []struct {
			tool, amount, currency, note string
			want                         bool
		}{
			{toolName(i), fmt.Sprint(boundOf(i)), "usd", "pass word", true},
			{toolName(i), "1", "gbp", "", true},
			{toolName(i), fmt.Sprint(boundOf(i) + 1), "usd", "", false},
			{toolName(i), `"1"`, "usd", "", false},
			{toolName(i), "1", "jpy", "", false},
			{toolName(i), "1", "usd", `my PassW\u006frd`, false},
			{toolName(i), "1,", "usd", "", false},
			{toolName(tools), "1", "usd", "", false},
		} {
			arguments := fmt.Sprintf(`{"amount":%s,"currency":"%s","note":"%s"}`, c.amount, c.currency, c.note)
			if decide(c.tool, []byte(arguments)) != c.want {
				return fmt.Errorf("%s with %s: allowed should be %t", c.tool, arguments, c.want)
			}
		}
	}
	return nil
}

const (
	refundStart = `{"amount":120,"currency":"eur","customer":"cus_9f2c41d7a0","order":"ord-2030-0107","notify":true,`
	shortNote   = `"note":"Parcel arrived damaged, refund the item"`
)

// Each of these returns allowed arguments of exactly size bytes.

// withNote puts the bulk into the note, which the pattern must search.
func withNote(size int) []byte { return padded(refundStart+`"note":"`, size) }

// withText puts the bulk into a string that no rule reads.
func withText(size int) []byte { return padded(refundStart+shortNote+`,"text":"`, size) }

// withRecords puts the bulk into small objects.
func withRecords(size int) []byte {
	const record = `{"sku":"A-1042","quantity":2,"price":19.99,"gift":false}`
	records := strings.Repeat(record+",", (size-300)/(len(record)+1)) + record
	return padded(refundStart+shortNote+`,"items":[`+records+`],"text":"`, size)
}

// withKeys puts the bulk into different keys of the outermost object.
func withKeys(size int) []byte {
	var keys strings.Builder
	for i := 0; keys.Len() < size-300; i++ {
		fmt.Fprintf(&keys, `"key%07d":1,`, i)
	}
	return padded(refundStart+keys.String()+`"note":"`, size)
}

func padded(start string, size int) []byte {
	const prose, end = "Parcel arrived damaged, so the Customer asks for part of the price back. ", `"}`
	return []byte(start + strings.Repeat(prose, size/len(prose)+1)[:size-len(start)-len(end)] + end)
}
