package ratelimit

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// A Period is a unit of the UTC calendar.
type Period int

// The periods that a calendar window can have. Weeks start on Monday.
const (
	Second Period = iota + 1
	Minute
	Hour
	Day
	Week
	Month
)

const day = 24 * time.Hour

// MaxWindow is the length of the longest sliding window.
const MaxWindow = 366 * day

var (
	periodNames   = [...]string{Second: "second", Minute: "minute", Hour: "hour", Day: "day", Week: "week", Month: "month"}
	periodLengths = [...]time.Duration{Second: time.Second, Minute: time.Minute, Hour: time.Hour, Day: day, Week: 7 * day, Month: 31 * day}
)

// String returns the period's name, such as "day".
func (p Period) String() string {
	if !p.valid() {
		return fmt.Sprintf("Period(%d)", int(p))
	}
	return periodNames[p]
}

func (p Period) valid() bool { return Second <= p && p <= Month }

// A Window says how long a charge counts. Windows are comparable. The zero
// Window is not valid, and stores refuse it.
type Window struct {
	span int64 // a sliding window's length, or a calendar window's Period negated
}

// Sliding returns a window in which a charge counts for length from when it
// was made, so that no stretch of that length holds more than the maximum. To
// bound memory, a charge may expire together with a later one, less than 1/60
// of the length late.
//
// The window is valid if length is from a millisecond to [MaxWindow].
func Sliding(length time.Duration) Window {
	if length < time.Millisecond || length > MaxWindow {
		return Window{}
	}
	return Window{int64(length)}
}

// Calendar returns a window in which a charge counts until the end of the UTC
// period in which it was made.
func Calendar(p Period) Window {
	if !p.valid() {
		return Window{}
	}
	return Window{-int64(p)}
}

// Period returns a calendar window's period, and 0 for a sliding window.
func (w Window) Period() Period { return Period(max(-w.span, 0)) }

// Length returns the longest that a charge counts: for a month, 31 days.
func (w Window) Length() time.Duration {
	if w.span < 0 {
		return periodLengths[w.Period()]
	}
	return time.Duration(w.span)
}

// Expiry returns when a charge made at t stops counting.
func (w Window) Expiry(t time.Time) time.Time {
	return time.Unix(0, w.expiry(t.UnixNano())).UTC()
}

// expiry is Expiry in Unix nanoseconds.
func (w Window) expiry(now int64) int64 {
	switch w.Period() {
	case 0:
		return now + w.span
	case Month:
		year, month, _ := time.Unix(0, now).UTC().Date()
		return time.Date(year, month+1, 1, 0, 0, 0, 0, time.UTC).UnixNano()
	default:
		const sinceMonday = int64(3 * day) // 1970 began on a Thursday
		length := int64(w.Length())
		return now + length - (now+sinceMonday)%length
	}
}

// String returns the window as in "90s", "15m", "24h" or "calendar day".
// Different windows have different strings.
func (w Window) String() string {
	if w.span < 0 {
		return "calendar " + w.Period().String()
	}
	switch length := w.Length(); {
	case length == 0 || length%time.Second != 0:
		return length.String()
	case length%time.Hour == 0:
		return fmt.Sprintf("%dh", length/time.Hour)
	case length%time.Minute == 0:
		return fmt.Sprintf("%dm", length/time.Minute)
	default:
		return fmt.Sprintf("%ds", length/time.Second)
	}
}

// MarshalText returns what [Window.String] does.
func (w Window) MarshalText() ([]byte, error) { return []byte(w.String()), nil }

// UnmarshalText reads what [Window.String] returns for a valid window.
func (w *Window) UnmarshalText(text []byte) error {
	var parsed Window
	if name, ok := strings.CutPrefix(string(text), "calendar "); ok {
		parsed = Calendar(Period(slices.Index(periodNames[:], name)))
	} else if length, err := time.ParseDuration(string(text)); err == nil {
		parsed = Sliding(length)
	}
	if parsed == (Window{}) {
		return fmt.Errorf(`ratelimit: %q is not a window such as "15m" or "calendar day"`, text)
	}
	*w = parsed
	return nil
}
