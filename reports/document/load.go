package document

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/drover/drover/internal/memory"
)

// maxResultsSize is the largest results file that [Load] reads.
const maxResultsSize = 512 << 20

// timesInMemory is the most that reading and reporting results takes, against the size of their file.
const timesInMemory = 8

const remake = `make one with "drover run --out results.json"`

// MarginsError is what [Load] returns for a file that "drover margins" wrote, which holds no runs.
type MarginsError struct{ JSON []byte }

func (*MarginsError) Error() string { return `these are results of "drover margins", and not of runs` }

// Load reads saved results, and refuses any that a report could not be trusted on.
func Load(path string) (*Results, error) {
	data, err := readAtMost(path, maxResultsSize, memory.Limit())
	if err != nil {
		return nil, err
	}
	results, err := parse(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return results, nil
}

func readAtMost(path string, most int64, limit memory.Bytes) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if info.Size() <= most {
		// A pipe has no size.
		data, err := io.ReadAll(&withinMemory{file: io.LimitReader(file, most+1), size: memory.Bytes(info.Size()), limit: limit})
		if errors.Is(err, memory.ErrExhausted) {
			return nil, fmt.Errorf("%s: %w: drover may use %s here, and results take up to %d times the size of their files; "+
				"use a machine with more, or save fewer runs or scenarios", path, err, limit, timesInMemory)
		}
		if int64(len(data)) <= most {
			return data, err
		}
	}
	return nil, fmt.Errorf("%s: over %d MB, which is the most for a results file; save fewer runs or scenarios in one", path, most>>20)
}

// withinMemory fails as soon as a file is known to be too large to parse and report.
type withinMemory struct {
	file              io.Reader
	size, read, limit memory.Bytes
}

func (w *withinMemory) Read(into []byte) (int, error) {
	if !memory.Fits(max(w.size, w.read)*timesInMemory-w.read, w.limit) {
		return 0, memory.ErrExhausted
	}
	n, err := w.file.Read(into)
	w.read += memory.Bytes(n)
	return n, err
}

func parse(data []byte) (*Results, error) {
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	// The version is read first, since a newer document may not fit this build's types.
	var head struct {
		Format    json.RawMessage `json:"format"`
		Kind      json.RawMessage `json:"kind"`
		Scenarios json.RawMessage `json:"scenarios"`
	}
	if err := json.Unmarshal(data, &head); err != nil {
		return nil, explainSyntax(data, err)
	}
	var format int
	switch err := json.Unmarshal(head.Format, &format); {
	case err == nil && format > FormatVersion:
		return nil, fmt.Errorf("these results are in format %d and this drover reads format %d; upgrade drover", format, FormatVersion)
	case err != nil || format < 1 || head.Scenarios == nil:
		return nil, errors.New("this JSON is not a drover results file; " + remake)
	case string(head.Kind) == `"margins"`:
		return nil, &MarginsError{JSON: data}
	}
	results := &Results{}
	err := json.Unmarshal(data, results)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		err = fmt.Errorf("%s cannot be %s", wrong.Field, wrong.Value)
	}
	if err == nil {
		err = results.check()
	}
	if err != nil {
		return nil, fmt.Errorf("the results are damaged: %w; run the scenarios again", err)
	}
	return results, nil
}

func explainSyntax(data []byte, err error) error {
	syntax, broken := errors.AsType[*json.SyntaxError](err)
	switch trimmed := bytes.TrimSpace(data); {
	case len(trimmed) == 0:
		return errors.New("the file is empty; " + remake)
	case !broken || trimmed[0] != '{':
		return errors.New("not a drover results file; " + remake)
	case errors.Is(json.NewDecoder(bytes.NewReader(trimmed)).Decode(&struct{}{}), io.ErrUnexpectedEOF):
		return errors.New("the file is truncated; copy it again, or run the scenarios again")
	}
	line := 1 + bytes.Count(data[:syntax.Offset], []byte("\n"))
	return fmt.Errorf("line %d: not one JSON document: %w; %s", line, err, remake)
}
