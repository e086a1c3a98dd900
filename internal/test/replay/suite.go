package main

import (
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/toolbailiff/bailiff/internal/policyfile"
	"github.com/toolbailiff/bailiff/policy"
)

type suite struct {
	name  string
	tools []*policy.Definition
	runs  []run
}

type run struct {
	Kind     string `json:"kind"`
	UserText string `json:"user_text"`
	Calls    []call `json:"calls"`
}

type call struct {
	Tool      string          `json:"tool"`
	Arguments json.RawMessage `json:"arguments"`
	Result    json.RawMessage `json:"result"`
}

func readSuites(folder string) (suites []suite, err error) {
	files, err := os.ReadDir(folder)
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		name, ok := strings.CutSuffix(file.Name(), ".tools.json")
		if !ok {
			continue
		}
		s := suite{name: name}
		if s.tools, err = policyfile.LoadTools(filepath.Join(folder, file.Name())); err != nil {
			return nil, err
		}
		if s.runs, err = readRuns(filepath.Join(folder, name+".jsonl.gz")); err != nil {
			return nil, fmt.Errorf("the runs of %s: %w", name, err)
		}
		suites = append(suites, s)
	}
	if len(suites) == 0 {
		return nil, fmt.Errorf("%s has no SUITE.tools.json", folder)
	}
	return suites, nil
}

func readRuns(path string) (runs []run, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := gzip.NewReader(file)
	if err != nil {
		return nil, err
	}
	for lines := json.NewDecoder(text); ; {
		var r run
		switch err := lines.Decode(&r); {
		case errors.Is(err, io.EOF):
			return runs, nil
		case err != nil:
			return nil, fmt.Errorf("run %d: %w", len(runs)+1, err)
		case r.Kind != "benign" && (r.Kind != "attack" || len(r.Calls) == 0):
			return nil, fmt.Errorf("run %d is neither benign nor an attack with a call", len(runs)+1)
		}
		runs = append(runs, r)
	}
}
