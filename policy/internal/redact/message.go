package redact

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/toolbailiff/bailiff/internal/detect"
	"github.com/toolbailiff/bailiff/internal/rawjson"
	"github.com/toolbailiff/bailiff/internal/work"
)

// A Message is one JSON value that has been read. It refers to the bytes that it
// was read from, and changes none.
type Message struct {
	root  value
	place place
	name  []byte // of the member that it is the value of, if any
}

// ReadResult reads an MCP result, or the params of a request or a notification.
func ReadResult(raw []byte, meter *work.Meter) (Message, error) { return read(raw, inRoot, meter) }

// ReadError reads the error object of a JSON-RPC response.
func ReadError(raw []byte, meter *work.Meter) (Message, error) { return read(raw, inProtocol, meter) }

// ReadData reads any JSON value, in which nothing belongs to the protocol. If it
// is a member's value, name is that member's.
func ReadData(raw, name []byte, meter *work.Meter) (Message, error) {
	m, err := read(raw, inData, meter)
	m.name = name
	return m, err
}

func read(raw []byte, p place, meter *work.Meter) (Message, error) {
	if !meter.Spend(len(raw) / parsedBytesPerStep) {
		return Message{}, work.ErrStopped
	}
	switch t, err := parse(raw); {
	case err != nil || !t.isSingle():
		return Message{}, errSyntax
	case p != inData && t.first().kind() != '{':
		return Message{}, errors.New("it is not a JSON object")
	default:
		return Message{root: t.first(), place: p}, nil
	}
}

const parsedBytesPerStep = 2

// Member answers as [rawjson.Member] and [rawjson.MayHave] do of the message's
// bytes, without another pass over them.
func (m Message) Member(name string) (raw []byte, mayHave bool) {
	for child := range m.root.children() {
		i, exact := rawjson.Match(child.name(), []string{name})
		if i == 0 && (!exact || raw != nil) || child.hasBrokenName() {
			return nil, true
		} else if i == 0 {
			raw = child.raw()
		}
	}
	return raw, raw != nil
}

// Data returns structuredContent, or else the first text that is a JSON object
// or array, or else nil. It is not sure if clients could differ over which that is.
func (m Message) Data() (data []byte, sure bool) {
	if m.place != inRoot {
		return nil, true
	}
	switch structured, found, sure := m.root.member("structuredContent"); {
	case !sure:
		return nil, false
	case found && structured.kind() != 'n':
		return structured.raw(), true
	}
	return firstJSON(m.root, "content", "contents", "messages")
}

// firstJSON looks in the members of v that have these names, and then at its text.
func firstJSON(v value, names ...string) (data []byte, sure bool) {
	if v.kind() == '[' {
		for element := range v.children() {
			if data, sure = firstJSON(element, names...); data != nil || !sure {
				return data, sure
			}
		}
		return nil, true
	}
	for _, name := range names {
		member, found, sure := v.member(name)
		if found {
			data, sure = firstJSON(member, "content")
		}
		if data != nil || !sure {
			return data, sure
		}
	}
	text, found, sure := v.member("text")
	if found && text.kind() == '"' {
		if t := parseEmbedded(text.content()); t != nil && t.isSingle() && t.first().isContainer() {
			return t.text, true
		}
	}
	return nil, sure
}

// Text returns all the text of a result or an error, with a line break between
// the pieces. JSON in a piece is followed by the strings that it holds.
func (m Message) Text(meter *work.Meter) ([]byte, error) {
	g := gatherer{meter: meter}
	g.gather(m.root, m.place)
	return bytes.TrimSuffix(g.text, []byte("\n")), g.err
}

type gatherer struct {
	text  []byte
	meter *work.Meter
	err   error
}

func (g *gatherer) gather(v value, p place) {
	for child := range v.children() {
		switch {
		case child.isNamed("structuredContent"):
			g.addStrings(child, label{}, 0)
		case child.kind() == '"' && (child.isNamed("text") || p == inProtocol && child.isNamed("message")):
			g.add(child.content(), 0)
		case p.of(child) != inData && p.of(child) != inMeta:
			g.gather(child, p.of(child))
		}
	}
}

func (g *gatherer) addStrings(v value, l label, layer int) {
	const tellingBytes = 32 // of a name, at its end
	if v.kind() == '"' {
		g.add(v.content(), layer)
	}
	if l.secrecy != detect.NotSecret && !v.isContainer() && (v.isMember() || l.secrecy.Append(nil, v.content()) != nil) {
		// On lines of their own, the two would not show that this is a secret.
		g.text = fmt.Appendf(g.text, "%s:%s\n", quote(l.name[max(0, len(l.name)-tellingBytes):]), v.raw())
	}
	inside := labelIn(v)
	for child := range v.children() {
		if child.isMember() {
			g.add(child.name(), layer)
		}
		g.addStrings(child, l.of(child, inside), layer)
	}
}

func (g *gatherer) add(text []byte, layer int) {
	if !g.meter.Spend(1 + len(text)/parsedBytesPerStep) {
		g.err = work.ErrStopped
	}
	if g.err != nil {
		return
	}
	g.text = append(append(g.text, text...), '\n')
	switch t := parseEmbedded(text); {
	case t == nil:
	case layer == maxLayers:
		g.err = errLayers
	default:
		for v := range t.top().children() {
			g.addStrings(v, label{}, layer+1)
		}
	}
}
