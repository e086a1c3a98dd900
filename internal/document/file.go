package document

import (
	"io"
	"os"
)

// ReadFile returns a document's bytes. Of a file that is too large it returns
// just enough for a parser to say so.
func ReadFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, MaxBytes+1))
}
