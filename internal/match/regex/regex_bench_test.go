package regex

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"
)

// BenchmarkAgainstRegexp reports how many times as fast Match is as package
// regexp, on texts with no match.
func BenchmarkAgainstRegexp(b *testing.B) {
	for _, p := range []struct{ name, pattern, nearMiss string }{
		{"word", `(?i)password`, "Passwor PASSPORT sword assword "},
		{"digits", `[0-9]{12,19}`, "12345678901 2024-05-17 98765432109, "},
		{"sql", `(?i)\b(drop|truncate|alter)\s+(table|schema)\b`, "drop,table alter tables backdrop schemas"},
		{"base64", `[A-Za-z0-9+/]{40,}`, strings.Repeat("aB3", 13) + " "},
		{"email", `[\w.+-]+@[\w-]+\.[\w.]+`, "ann@host, @bob.b a.b@"},
		{"prefix", `TICKET-[0-9]{6}`, "TICKET-12345 TICKETS "},
		{"suffix", `\w+\.internal\b`, "db.internals .internal "},
		{"marks", "[;&|`]\\s*(rm|curl)\\s", "a; rmdir | curly "},
		{"anchored", `^[^<>]*\.txt$`, "a.txt b.tx "},
	} {
		texts := []struct{ name, text string }{
			{"prose", prose}, {"code", code}, {"russian", russian}, {"near-misses", p.nearMiss},
		}
		for _, t := range texts {
			for _, size := range []struct {
				name  string
				bytes int
			}{{"170B", 170}, {"64KiB", 64 << 10}} {
				b.Run(p.name+"/"+t.name+"/"+size.name, func(b *testing.B) {
					compareWithRegexp(b, p.pattern, shuffled(t.text, size.bytes))
				})
			}
		}
	}
}

func compareWithRegexp(b *testing.B, pattern string, text []byte) {
	re, err := new(Pool).Compile(pattern)
	if err != nil || re.Match(text, nil) {
		b.Fatal("it must compile and not match", err)
	}
	times := 1 + 20_000/len(text)
	measure := func(match func()) time.Duration {
		began := time.Now()
		for range times {
			match()
		}
		return time.Since(began)
	}
	ours, theirs := time.Hour, time.Hour
	for b.Loop() {
		theirs = min(theirs, measure(func() { re.standard.Match(text) }))
		ours = min(ours, measure(func() { re.Match(text, nil) }))
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(ours)/float64(times*len(text)), "ns/B")
	b.ReportMetric(float64(theirs)/float64(ours), "times-as-fast")
}

const (
	prose = `The customer wrote on 3 May to say that her parcel had arrived with a broken corner, and asked whether
		we would send another or give the money back. Support agreed to a refund of 42.50, which should reach her within five days.`
	code = `func (s *Server) handle(ctx context.Context, id int64) error { rows, err := s.db.Query(ctx, "SELECT name FROM users WHERE id = $1", id)
		if err != nil { return fmt.Errorf("user %d: %w", id, err) } defer rows.Close() for i := 0; i != 1024; i++ { total += sizes[i] } }`
	russian = `Покупатель написал 3 мая, что посылка пришла с помятым углом, и спросил, можно ли вернуть деньги.`
)

// shuffled returns words of text in an order that a processor cannot learn.
func shuffled(text string, size int) (words []byte) {
	choose, list := chooser(rand.New(rand.NewPCG(1, 2)).IntN), strings.Fields(text)
	for len(words) < size {
		words = append(words, choose.of(list)+" "...)
	}
	return words[:size]
}
