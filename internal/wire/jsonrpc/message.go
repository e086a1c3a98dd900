// Package jsonrpc reads and edits the JSON-RPC messages of MCP in place.
//
// It finds the few members that decide what a message does, notices where two
// JSON decoders could disagree about them, and leaves every other byte alone.
package jsonrpc

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/toolbailiff/bailiff/internal/rawjson"
)

// The faults that Parse reports, apart from a repeated or misspelt member.
var (
	ErrSyntax = errors.New("the message is not one well-formed JSON value")
	ErrBatch  = errors.New("JSON-RPC batches are not accepted")
	ErrShape  = errors.New("the message is not one of a request, a notification and a response")
	ErrID     = fmt.Errorf("the id must be an integer below 2^53 or a string of at most %d bytes", MaxIDBytes)
)

// A Key names a member of a message's params or result.
type Key uint8

// The members that Parse picks out.
const (
	Name Key = iota
	Arguments
	Meta
	RequestState
	InputResponses
	Task
	RequestID
	Capabilities
	Notifications
	Tools
	NextCursor
	CacheScope
	IsError
	ResultType
	TTL
	URI
	Ref
	Resources
	ResourceTemplates
	Prompts
	keyCount
)

var keyNames = [keyCount]string{
	"name", "arguments", "_meta", "requestState", "inputResponses", "task", "requestId",
	"capabilities", "notifications", "tools", "nextCursor", "cacheScope", "isError", "resultType", "ttlMs",
	"uri", "ref", "resources", "resourceTemplates", "prompts",
}

func (k Key) String() string { return keyNames[k] }

// Set returns the edit that gives k a value, or removes it if the value is nil.
func Set(k Key, value []byte) rawjson.Field { return rawjson.Field{Name: k.String(), Value: value} }

const (
	memberID = iota
	memberMethod
	memberParams
	memberResult
	memberError
)

var envelopeNames = [...]string{"id", "method", "params", "result", "error"}

// A Message is a view of one message. Its slices point into Raw.
type Message struct {
	Raw    []byte
	ID     ID     // zero if absent, null or unusable
	Method string // empty in a response
	Params []byte
	Result []byte
	Error  []byte // nil if absent or null

	body      span // params or result, if that is an object
	values    [keyCount]span
	ambiguous uint32 // a bit for each Key
	responds  bool   // a result or an error has begun
}

// A span is a part of Raw. It is a third the size of a slice; the zero span is none.
type span struct{ start, end uint32 }

// Parse reads data in one pass. Along with an error it returns what it could
// read, which is good for addressing a refusal and for nothing else.
func Parse(data []byte) (*Message, error) {
	m := &Message{Raw: data}
	if uint64(len(data)) > math.MaxUint32 {
		return m, ErrSyntax
	}
	s := rawjson.NewScanner(data)
	defer s.Release()
	if s.Next() == '[' {
		return m, ErrBatch
	}

	var envelope [len(envelopeNames)][]byte
	var fault error
	err := s.Members(func(name []byte) (err error) {
		i, exact := rawjson.Match(name, envelopeNames[:])
		m.responds = m.responds || i == memberResult || i == memberError
		if i >= 0 && (!exact || envelope[i] != nil) {
			fault, i = twoReadings(envelopeNames[i]), -1
		}
		switch {
		case i < 0:
			_, err = s.Value()
		case (i == memberParams || i == memberResult) && s.Next() == '{':
			envelope[i], err = m.readBody(s)
		default:
			envelope[i], err = s.Value()
		}
		return err
	})
	shape := m.setEnvelope(&envelope)
	switch {
	case err != nil || !rawjson.IsBlank(data[s.Offset():]):
		return m, ErrSyntax
	case fault != nil:
		return m, fault
	}
	return m, shape
}

func (m *Message) readBody(s *rawjson.Scanner) ([]byte, error) {
	start := s.Offset()
	start += bytes.IndexByte(m.Raw[start:], '{')
	err := s.Members(func(name []byte) error {
		i, exact := rawjson.Match(name, keyNames[:])
		value, err := s.Value()
		switch {
		case i < 0 || err != nil:
		case !exact || m.values[i] != span{}:
			m.ambiguous |= 1 << i
		default:
			m.values[i] = span{uint32(s.Offset() - len(value)), uint32(s.Offset())}
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	m.body = span{uint32(start), uint32(s.Offset())}
	return m.slice(m.body), nil
}

func (m *Message) setEnvelope(e *[len(envelopeNames)][]byte) error {
	var idOK bool
	m.ID, idOK = ParseID(e[memberID])
	if string(e[memberMethod]) == `"tools/call"` { // Nearly every request, which is spared a copy.
		m.Method = "tools/call"
	} else if method, ok := rawjson.String(e[memberMethod]); ok {
		m.Method = method
	}
	m.Params, m.Result = e[memberParams], e[memberResult]
	if !rawjson.IsNull(e[memberError]) {
		m.Error = e[memberError]
	}
	request := m.Method != "" && m.Result == nil && e[memberError] == nil
	response := rawjson.IsNull(e[memberMethod]) && rawjson.IsNull(e[memberParams]) && (m.Result != nil || m.Error != nil)
	switch {
	case !request && !response:
		return ErrShape
	case !idOK && !rawjson.IsNull(e[memberID]):
		return ErrID
	}
	return nil
}

// IsRequest reports whether the message expects a response.
func (m *Message) IsRequest() bool { return m.Method != "" && m.ID.Valid() }

// IsResponse reports whether the message answers a request, or would if it
// could be read to its end.
func (m *Message) IsResponse() bool { return m.Method == "" && m.responds && m.ID.Valid() }

// ErrorCode returns the code of an error response, if it is one and nothing else.
func (m *Message) ErrorCode() (code int, ok bool) {
	if m.Error == nil || !rawjson.IsNull(m.Result) {
		return 0, false
	}
	code, err := strconv.Atoi(string(rawjson.Member(m.Error, "code")))
	return code, err == nil
}

// ResultType returns the resultType of a response, or "".
func (m *Message) ResultType() string {
	if string(m.Get(ResultType)) == `"complete"` { // Nearly every result, which is spared a copy.
		return "complete"
	}
	resultType, _ := rawjson.String(m.Get(ResultType))
	return resultType
}

// Get returns a member of the params or the result, or nil.
func (m *Message) Get(k Key) []byte { return m.slice(m.values[k]) }

func (m *Message) slice(s span) []byte {
	if s == (span{}) {
		return nil
	}
	return m.Raw[s.start:s.end:s.end]
}

// Unambiguous reports an error if one of keys is repeated, or if another name
// differs from it only in a way that some decoders overlook.
func (m *Message) Unambiguous(keys ...Key) error {
	for _, k := range keys {
		if m.ambiguous&(1<<k) != 0 {
			return twoReadings(k.String())
		}
	}
	return nil
}

// With returns the message with edits made to its params or result. It returns
// Raw itself if there are no edits, or no object to make them in.
func (m *Message) With(edits ...rawjson.Field) []byte {
	if len(edits) == 0 || m.body == (span{}) {
		return m.Raw
	}
	return slices.Concat(m.Raw[:m.body.start], rawjson.Edit(m.slice(m.body), edits...), m.Raw[m.body.end:])
}

func twoReadings(name string) error {
	return fmt.Errorf("the member %q is repeated, or spelt in another way", name)
}
