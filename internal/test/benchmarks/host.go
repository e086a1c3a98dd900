package main

import (
	"net/url"
	"path"
	"strings"
)

// A peer needs a host to decode the arguments. This one decodes only those that
// the rule reads, into a struct, and does in Go what a peer cannot do or does
// slowly: it lowers text, cleans paths and parses URLs. It does not look for
// repeated keys, keys in another case, or other readings of a path or a URL.
type request struct {
	Amount   int64    `json:"amount"`
	Currency string   `json:"currency"`
	Note     string   `json:"note"`
	Path     string   `json:"path"`
	URL      string   `json:"url"`
	To       []string `json:"to"`
	Paths    []string `json:"paths"`
	URLs     []string `json:"urls"`
}

// An unmarshaler decodes JSON, as json.Unmarshal does.
type unmarshaler func(data []byte, v any) error

// values makes the values of one peer.
type values[V any] struct {
	text   func(string) V
	number func(int64) V
	list   func([]V) V
}

func (v values[V]) attribute(r *request, name string) V {
	switch name {
	case "amount":
		return v.number(r.Amount)
	case "currency":
		return v.text(r.Currency)
	case "note":
		return v.text(r.Note)
	case "lower_note":
		return v.text(strings.ToLower(r.Note))
	case "path":
		return v.text(path.Clean(r.Path))
	case "paths":
		return v.each(r.Paths, path.Clean)
	case "host":
		return v.text(hostOf(r.URL))
	case "hosts":
		return v.each(r.URLs, hostOf)
	case "to":
		return v.each(r.To, func(address string) string { return address })
	}
	panic("there is no attribute " + name)
}

func (v values[V]) each(texts []string, read func(string) string) V {
	elements := make([]V, len(texts))
	for i, text := range texts {
		elements[i] = v.text(read(text))
	}
	return v.list(elements)
}

func hostOf(address string) string {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" {
		return ""
	}
	return strings.ToLower(u.Hostname())
}
