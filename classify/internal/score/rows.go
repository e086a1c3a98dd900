package main

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/toolbailiff/bailiff/classify"
	"github.com/toolbailiff/bailiff/classify/internal/lexicon"
	"github.com/toolbailiff/bailiff/policy"
)

const notRead policy.Category = "not_read"

var categories = []policy.Category{policy.Read, policy.Write, policy.Execute, policy.Destructive, policy.Financial}

type row struct {
	Server      string          `json:"server"`
	Name        string          `json:"name"`
	Title       string          `json:"title"`
	Description string          `json:"description"`
	InputSchema json.RawMessage `json:"input_schema"`
	Label       policy.Category `json:"label"`

	line   int
	result classify.Result
}

// readRows reads the rows of a file.
func readRows(path string) ([]row, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var rows []row
	for i, line := range strings.Split(strings.TrimPrefix(string(data), "\ufeff"), "\n") {
		if strings.TrimSpace(line) == "" {
			continue
		}
		var r row
		if err := json.Unmarshal([]byte(line), &r); err != nil {
			return nil, fmt.Errorf("%s:%d: %w", path, i+1, err)
		}
		r.line = i + 1
		rows = append(rows, r)
	}
	return rows, nil
}

// reportCategories classifies the rows that have a category, and scores the answers.
func reportCategories(out io.Writer, all []row, listErrors bool) error {
	var rows []row
	for _, r := range all {
		if r.Label = policy.Category(strings.ToLower(string(r.Label))); r.Label == "other" {
			continue
		}
		if r.Label != notRead && !slices.Contains(categories, r.Label) {
			return fmt.Errorf("line %d: unknown label %q", r.line, r.Label)
		}
		r.result = classify.Classify(classify.Tool{Name: r.Name, Description: r.Description, InputSchema: r.InputSchema})
		rows = append(rows, r)
	}
	if len(rows) == 0 {
		return errors.New("it has no labelled rows")
	}
	report(out, rows, listErrors)
	return nil
}

func (r row) heldOut() bool {
	sum := sha256.Sum256([]byte(r.Server))
	return r.Server != "" && binary.BigEndian.Uint64(sum[:])%3 == 0
}

func (r row) accepts(answer policy.Category) bool {
	return answer == r.Label || r.Label == notRead && answer != policy.Read
}

// firstVerb is the baseline: the category of the name's first known verb, from
// the classifier's own vocabulary, and write if there is none.
func firstVerb(r row) policy.Category {
	for _, t := range lexicon.Name(r.Name) {
		if t.Rank >= lexicon.Either && t.Form == lexicon.Plain {
			return t.Category
		}
	}
	return policy.Write
}
