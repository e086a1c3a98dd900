package jsonrpc

import (
	"bytes"
	"errors"

	"github.com/toolbailiff/bailiff/internal/rawjson"
)

// TrimBOM removes the byte-order mark that some peers put before a message. Pass
// on what it returns, since other peers cannot read past the mark.
func TrimBOM(data []byte) []byte { return bytes.TrimPrefix(data, []byte("\ufeff")) }

// ParseFromServer reads a line, a body or an event's data as tolerantly as clients
// do. It allows for a byte-order mark, for a batch, which revision 2025-03-26 had,
// and for an odd id, which only makes a response match no request.
//
// After an error, [Salvage] tells a broken response from a keep-alive or a log line.
func ParseFromServer(data []byte) (messages []*Message, batch bool, err error) {
	return AppendFromServer(nil, data)
}

// AppendFromServer is [ParseFromServer] for a caller that has room for the messages.
func AppendFromServer(messages []*Message, data []byte) (_ []*Message, batch bool, err error) {
	m, err := Parse(TrimBOM(data))
	if err == nil || errors.Is(err, ErrID) {
		return append(messages, m), false, nil
	}
	if !errors.Is(err, ErrBatch) {
		return nil, false, err
	}
	elements, ok := rawjson.Elements(m.Raw)
	if !ok {
		return nil, true, ErrSyntax
	}
	for _, element := range elements {
		if m, err = Parse(element); err != nil && !errors.Is(err, ErrID) {
			return nil, true, err
		}
		messages = append(messages, m)
	}
	return messages, true, nil
}
