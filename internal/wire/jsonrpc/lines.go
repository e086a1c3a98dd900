package jsonrpc

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"github.com/toolbailiff/bailiff/internal/rawjson"
)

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
// one. The account, which may be nil, has paid for it. A line that cannot be kept
// is skipped and reported as a [*SizeError], after which reading can go on.
func (l *LineReader) Next(account Account) ([]byte, error) {
	b := Buffer{Limit: l.limit, Account: account, framing: len("\r\n")}
	for {
		b.Reset()
		err := bufio.ErrBufferFull
		for errors.Is(err, bufio.ErrBufferFull) {
			var part []byte
			part, err = l.r.ReadSlice('\n')
			_, _ = b.Write(part)
		}
		if b.Whole() && len(TrimLineEnd(b.data)) > l.limit {
			b.drop(l.limit)
		}
		blank := b.Whole() && rawjson.IsBlank(b.data)
		if err != nil && (blank || !errors.Is(err, io.EOF)) {
			b.Reset()
			return nil, err
		}
		if !blank {
			return b.Bytes()
		}
	}
}

// TrimLineEnd returns line without its LF or CRLF.
func TrimLineEnd(line []byte) []byte {
	return bytes.TrimSuffix(bytes.TrimSuffix(line, []byte("\n")), []byte("\r"))
}
