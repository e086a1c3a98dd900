package main

import (
	"cmp"
	"encoding/json"
	"io"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/toolbailiff/bailiff/ratelimit"
)

// usageReport is what "bailiff usage" shows.
type usageReport struct {
	Counters   []counterReport    `json:"counters"`
	Remembered []rememberedReport `json:"remembered,omitempty"`
}

// keyReport says whose counter, or whose remembered values, these are.
type keyReport struct {
	Server  string `json:"server"`
	Kind    string `json:"kind"`
	Counter string `json:"counter"`
	Grant   string `json:"grant"`
	Session string `json:"session"`
	Per     string `json:"per"`
	Window  string `json:"window"`

	key ratelimit.Key
}

type counterReport struct {
	keyReport
	Used    json.Number `json:"used"`
	Expires time.Time   `json:"expires"`
}

type rememberedReport struct {
	keyReport
	Values       int       `json:"values"`
	Expires      time.Time `json:"expires,omitzero"`
	DroppedUntil time.Time `json:"dropped_until,omitzero"`
}

func newUsageReport(counters []ratelimit.Usage, sets []ratelimit.ValueUsage) usageReport {
	r := usageReport{Counters: []counterReport{}}
	for _, u := range counters {
		r.Counters = append(r.Counters, counterReport{reportKey(u.Key), json.Number(u.Used.String()), u.Expires.UTC()})
	}
	for _, u := range sets {
		r.Remembered = append(r.Remembered, rememberedReport{reportKey(u.Key), u.Values, u.Expires.UTC(), u.DroppedUntil.UTC()})
	}
	slices.SortFunc(r.Counters, func(a, b counterReport) int { return a.compare(b.keyReport) })
	slices.SortFunc(r.Remembered, func(a, b rememberedReport) int { return a.compare(b.keyReport) })
	return r
}

func reportKey(key ratelimit.Key) keyReport {
	return keyReport{
		Server: key.Namespace, Kind: key.Kind, Counter: key.Name, Grant: key.Subject, Session: key.Session, Per: key.Partition,
		Window: key.Window.String(), key: key,
	}
}

func (a keyReport) compare(b keyReport) int {
	return cmp.Or(cmp.Compare(a.Server, b.Server), cmp.Compare(a.Counter, b.Counter), cmp.Compare(a.Kind, b.Kind),
		cmp.Compare(a.Grant, b.Grant), cmp.Compare(a.Session, b.Session), cmp.Compare(a.Per, b.Per), cmp.Compare(a.Window, b.Window))
}

func (r usageReport) empty() bool { return len(r.Counters)+len(r.Remembered) == 0 }

// keys returns the key of all that is shown, each once.
func (r usageReport) keys() []ratelimit.Key {
	keys := map[ratelimit.Key]bool{}
	for _, c := range r.Counters {
		keys[c.key] = true
	}
	for _, s := range r.Remembered {
		keys[s.key] = true
	}
	return slices.Collect(maps.Keys(keys))
}

func (r usageReport) writeTables(w io.Writer) error {
	if len(r.Counters) > 0 {
		rows := [][]string{{"SERVER", "COUNTER", "KIND", "GRANT", "SESSION", "PER", "WINDOW", "USED", "EMPTY IN"}}
		for _, c := range r.Counters {
			rows = append(rows, []string{
				orDash(c.Server), c.Counter, c.Kind, orDash(c.Grant), orDash(c.Session), orDash(c.Per),
				c.Window, c.Used.String(), timeLeftOrDash(c.Expires),
			})
		}
		if err := writeTable(w, rows); err != nil || len(r.Remembered) == 0 {
			return err
		}
		printLine(w, "")
	}
	rows := [][]string{{"SERVER", "HISTORY", "KIND", "GRANT", "SESSION", "WINDOW", "VALUES", "EMPTY IN", "INCOMPLETE FOR"}}
	for _, s := range r.Remembered {
		rows = append(rows, []string{
			orDash(s.Server), s.Counter, s.Kind, orDash(s.Grant), orDash(s.Session),
			s.Window, strconv.Itoa(s.Values), timeLeftOrDash(s.Expires), timeLeftOrDash(s.DroppedUntil),
		})
	}
	return writeTable(w, rows)
}

func timeLeftOrDash(until time.Time) string {
	if until.IsZero() {
		return "-"
	}
	return timeLeft(until).String()
}
