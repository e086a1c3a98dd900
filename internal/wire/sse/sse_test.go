package sse

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type collector struct {
	Splitter
	events   []string
	tooLarge int
}

func collect(limit int) *collector {
	c := &collector{}
	c.Event.Limit = limit
	c.Emit = func(e Event) error { c.events = append(c.events, string(e)); return nil }
	c.Skipped = func(error) error { c.tooLarge++; return nil }
	return c
}

func (c *collector) feed(t *testing.T, stream string, size int) {
	for chunk := range slices.Chunk([]byte(stream), size) {
		_, err := c.Write(chunk)
		require.NoError(t, err)
	}
}

func TestAnEventIsHandedOnWithItsLastByte(t *testing.T) {
	for _, event := range []string{"data: a\n\n", "data: a\r\n\r\n", "data: a\r\r", "id: 1\ndata: a\r\ndata: b\n\n", ": ping\n"} {
		for size := 1; size <= len(event); size++ {
			c := collect(100)
			c.feed(t, event, size)
			assert.Equal(t, []string{event}, c.events, "%q in chunks of %d", event, size)
		}
	}
}

func TestLimit(t *testing.T) {
	const fits, over = "data: 1234\n\n", "data: 12345\n\n"
	for _, size := range []int{1, 5, 100} {
		c := collect(len(fits))
		c.feed(t, fits+over+"data: "+strings.Repeat("x", 99)+"\ndata: y\n\n"+fits, size)
		assert.Equal(t, []string{fits, fits}, c.events)
		assert.Equal(t, 2, c.tooLarge)
	}
}

func TestFieldsAndWithData(t *testing.T) {
	e := Event("\ufeffevent:note\r\nid: 7\r\ndata: a\r\n: hi\r\ndata\r\ndata:  b\r\nodd: x\r\n\r\n")
	assert.Equal(t, Fields{Type: []byte("note"), Data: []byte("a\n\n b"), HasID: true, Stray: true}, e.Fields())
	assert.Equal(t, "\ufeffevent:note\nid: 7\n: hi\ndata: x\ndata: y\n\n", string(e.WithData([]byte("x\r\ny\n"))))
	assert.Equal(t, "event: message\ndata: {}\n\n", string(Message([]byte("{}"))))
}

var lineEnd = regexp.MustCompile("\r\n|\r|\n")

// received is the data that a client gets from a whole stream, by the standard's algorithm.
func received(stream string) (all []string) {
	var data []string
	for _, line := range append(lineEnd.Split(stream, -1), "") {
		if name, value, _ := strings.Cut(strings.TrimPrefix(line, "\ufeff"), ":"); name == "data" {
			data = append(data, strings.TrimPrefix(value, " "))
		}
		if line == "" {
			if joined := strings.Join(data, "\n"); joined != "" {
				all = append(all, joined)
			}
			data = nil
		}
	}
	return all
}

func FuzzSplitter(f *testing.F) {
	for _, seed := range []string{
		"event: message\ndata: {}\n\n", "data: a\r\ndata: b\r\n\r\n: c\r\n", "data: a\r\rdata: b\r\r\ndata: c",
		"\ufeffdata:a\n\n\n\nid: 1\n\n", ":\rdata\r\n\r", "{\"tools\":[]}\n", "data: a\n\r\n:x\ndata: b\n:y\ndata: c\n\n",
	} {
		f.Add(seed, uint8(0))
		f.Add(seed, uint8(6))
	}
	f.Fuzz(func(t *testing.T, stream string, size uint8) {
		c := collect(len(stream))
		c.feed(t, stream, int(size)+1)
		require.NoError(t, c.Close())
		require.Equal(t, stream, strings.Join(c.events, ""))

		var seen, replaced []string
		var rewritten bytes.Buffer
		for _, raw := range c.events {
			e := Event(raw)
			if data := e.Fields().Data; len(data) > 0 {
				seen, replaced = append(seen, string(data)), append(replaced, "x\ny")
				require.Equal(t, raw, string(e), "reading changed the event")
				e = e.WithData([]byte("x\ny"))
			}
			rewritten.Write(e)
		}
		require.Equal(t, received(stream), seen, "a client sees other data than the filter")
		require.Equal(t, replaced, received(rewritten.String()), "data outlived its replacement")
	})
}
