package ratelimit_test

import (
	"math"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/ratelimit"
)

func TestAmountString(t *testing.T) {
	for amount, want := range map[ratelimit.Amount]string{
		0: "0", 1: "0.0001", 125_000: "12.5", 1_000_000: "100", -5_000: "-0.5",
		ratelimit.MaxAmount: "900000000000", math.MinInt64: "-922337203685477.5808",
	} {
		assert.Equal(t, want, amount.String())
	}
}

func TestWindowText(t *testing.T) {
	for text, window := range map[string]ratelimit.Window{
		"1ms":             ratelimit.Sliding(time.Millisecond),
		"1.5s":            ratelimit.Sliding(1500 * time.Millisecond),
		"90s":             ratelimit.Sliding(90 * time.Second),
		"15m":             ratelimit.Sliding(15 * time.Minute),
		"8784h":           ratelimit.Sliding(ratelimit.MaxWindow),
		"calendar second": ratelimit.Calendar(ratelimit.Second),
		"calendar month":  ratelimit.Calendar(ratelimit.Month),
	} {
		got, err := window.MarshalText()
		require.NoError(t, err)
		assert.Equal(t, text, string(got))
		var parsed ratelimit.Window
		require.NoError(t, parsed.UnmarshalText(got))
		assert.Equal(t, window, parsed)
	}
	for _, text := range []string{"", "0s", "-1s", "999us", "8784h1ns", "calendar ", "calendar year", "day"} {
		assert.ErrorContains(t, new(ratelimit.Window).UnmarshalText([]byte(text)), "is not a window", text)
	}
}

func TestValidate(t *testing.T) {
	year2200 := time.Date(2200, time.January, 1, 0, 0, 0, 0, time.UTC)
	assert.NoError(t, ratelimit.Request{Now: time.Unix(0, 0)}.Validate())
	assert.NoError(t, ratelimit.Request{Now: year2200.Add(-1)}.Validate())
	assert.ErrorContains(t, ratelimit.Request{Now: time.Unix(0, -1)}.Validate(), "not in the years")
	assert.ErrorContains(t, ratelimit.Request{Now: year2200}.Validate(), "not in the years")

	req := ratelimit.Request{Now: start}
	for i := range 100 {
		req.Charges = append(req.Charges, grantCharge(strconv.Itoa(i)))
	}
	assert.NoError(t, req.Validate())
	req.Charges = append(req.Charges, grantCharge("7"))
	assert.ErrorContains(t, req.Validate(), "charged twice")
}
