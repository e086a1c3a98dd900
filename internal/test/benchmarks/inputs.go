package main

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

const small, large = 170, 64 << 10

// Texts are drawn from these pieces at random, so that a processor cannot learn them.
var (
	prose = strings.SplitAfter(`The parcel arrived on 3 May with a torn corner, and two of the 12 cups were broken. Mrs Okafor `+
		`would like part of the price back (about 40 euros), or a new set if we can post one before her café opens. She has `+
		`ordered from us since 2019 and it’s the first time that anything went wrong. Please pass this to the warehouse, ask `+
		`whether the packing has changed, and let me know what they say. I attached three photographs and the delivery note. `, " ")

	code = strings.SplitAfter(`func (s *Server) handleOrder(id int64) error {
	rows, err := s.db.Query(ctx, query, id)
	if err != nil {
		return fmt.Errorf("order %d: %w", id, err)
	}
	defer rows.Close()
	total += line.Price * 100 / 119 // before tax
SELECT id, name FROM orders WHERE paid = 1;
const timeout = 30 * time.Second
import { useState } from "react";
  const [open, setOpen] = useState(false);
    for key, value in sorted(row.items()):
        print(f"{key}: {value!r}")
git log --oneline | head -n 20
`, "\n")
)

// filled returns JSON of size bytes: form, with text in place of its %s.
func filled(form string, pieces []string, size int) []byte {
	random, room := rand.New(rand.NewPCG(1, 2)), size-len(form)+len("%s")
	var text []byte
	for {
		quoted, _ := jsontext.AppendQuote(nil, pieces[random.IntN(len(pieces))])
		if len(text)+len(quoted)-2 > room {
			return fmt.Appendf(nil, form, string(text)+strings.Repeat(" ", room-len(text)))
		}
		text = append(text, quoted[1:len(quoted)-1]...)
	}
}

// listed joins n items with commas. Each has its number in place of any #.
func listed(item string, n int) string {
	items := make([]string, n)
	for i := range items {
		items[i] = strings.ReplaceAll(item, "#", fmt.Sprint(i))
	}
	return strings.Join(items, ",")
}

// inBothSizes returns a small and a large input.
func inBothSizes(name, form string, pieces []string) []input {
	return []input{{name: name + "/170B", json: filled(form, pieces, small)}, {name: name + "/64KiB", json: filled(form, pieces, large)}}
}

const (
	refundStart = `{"amount":120,"currency":"eur","customer":"cus_9f2c41d7a0","order":"ord-2030-0107","notify":true,`
	shortNote   = `"note":"Parcel arrived damaged, refund the item"`
	textResult  = `{"content":[{"type":"text","text":"%s"}]}`
)

// Each of these returns the arguments of an allowed refund, of about size bytes.

// withNote puts the bulk into the note, which the pattern must search.
func withNote(size int) []byte { return filled(refundStart+`"note":"%s"}`, prose, size) }

// withText puts the bulk into a string that no rule reads.
func withText(size int) []byte { return filled(refundStart+shortNote+`,"text":"%s"}`, prose, size) }

// withRecords puts the bulk into small objects.
func withRecords(size int) []byte {
	const record = `{"sku":"A-1042","quantity":2,"price":19.99,"gift":false}`
	return []byte(refundStart + shortNote + `,"items":[` + listed(record, size/(len(record)+1)) + `]}`)
}

// withKeys puts the bulk into different keys of the outermost object.
func withKeys(size int) []byte {
	return []byte(refundStart + listed(`"member#":1`, size/15) + "," + shortNote + "}")
}

// withAddresses returns a result of about size bytes, in which every record has something to redact.
func withAddresses(size int) []byte {
	const record = `{"id":#,"name":"Ann Lee","email":"ann#@example.com","city":"Leeds"}`
	return []byte(`{"content":[],"structuredContent":{"rows":[` + listed(record, size/(len(record)+5)) + `]}}`)
}
