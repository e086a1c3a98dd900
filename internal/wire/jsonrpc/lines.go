package jsonrpc

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/toolbailiff/bailiff/internal/rawjson"
)

// A SizeError reports a message over a limit.
type SizeError struct {
	Limit   int
	Message *Message // what could be salvaged
}

func (e *SizeError) Error() string {
	return fmt.Sprintf("the message is larger than the limit of %d bytes", e.Limit)
}

// A LineReader reads the messages of the stdio transport, one to a line.
type LineReader struct {
	r     *bufio.Reader
	limit int
}

// NewLineReader returns a reader of lines of at most limit bytes, not counting
// their line ends.
func NewLineReader(r io.Reader, limit int) *LineReader {
	return &LineReader{r: bufio.NewReaderSize(r, 64<<10), limit: limit}
}

// Next returns the next line that is not blank, with its line end if it has
// one. The line is valid until the next call. A line over the limit is skipped
// and reported as a *SizeError, after which reading can go on.
func (l *LineReader) Next() ([]byte, error) {
	for {
		line, err := l.line()
		if !rawjson.IsBlank(line) && (err == nil || errors.Is(err, io.EOF)) {
			return line, nil
		}
		if err != nil {
			return nil, err
		}
	}
}

func (l *LineReader) line() ([]byte, error) {
	line, err := l.r.ReadSlice('\n')
	if errors.Is(err, bufio.ErrBufferFull) {
		line = bytes.Clone(line)
	}
	for errors.Is(err, bufio.ErrBufferFull) && len(line)-len("\r") <= l.limit {
		var more []byte
		more, err = l.r.ReadSlice('\n')
		line = append(line, more...)
	}
	if len(TrimLineEnd(line)) <= l.limit {
		return line, err
	}

	var tail Tail
	_, _ = tail.Write(line)
	for errors.Is(err, bufio.ErrBufferFull) {
		var more []byte
		more, err = l.r.ReadSlice('\n')
		_, _ = tail.Write(more)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	return nil, &SizeError{Limit: l.limit, Message: Salvage(line, &tail)}
}

// TrimLineEnd returns line without its LF or CRLF.
func TrimLineEnd(line []byte) []byte {
	return bytes.TrimSuffix(bytes.TrimSuffix(line, []byte("\n")), []byte("\r"))
}
