// Package reports renders results as a terminal table, HTML, Markdown, CSV, JUnit or JSON.
package reports

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/reports/document"
)

// The main parts of the results document, which package document defines.
type (
	// Results is all that a job measured.
	Results = document.Results
	// Scenario is one scenario in one engine.
	Scenario = document.Scenario
	// Policy is the figures of one policy.
	Policy = document.Policy
)

// Format is a kind of report.
type Format string

// The formats.
const (
	Table    Format = "table"
	JSON     Format = "json"
	Markdown Format = "markdown"
	CSV      Format = "csv"
	JUnit    Format = "junit"
	HTML     Format = "html"
)

var extensions = map[string]Format{".json": JSON, ".html": HTML, ".md": Markdown, ".csv": CSV, ".xml": JUnit}

// FormatNames lists what [ParseFormat] accepts.
func FormatNames() []string {
	return []string{string(Table), string(JSON), string(Markdown), string(CSV), string(JUnit), string(HTML)}
}

// ParseFormat reads the name of a format, in any letter case.
func ParseFormat(name string) (Format, error) {
	if folded := conf.Fold(name); slices.Contains(FormatNames(), folded) {
		return Format(folded), nil
	}
	return "", fmt.Errorf("unknown format %q; %s", name, conf.Suggest(name, FormatNames()))
}

// FormatOf returns the format that a file's extension stands for.
func FormatOf(path string) (Format, error) {
	if format, known := extensions[extensionOf(path)]; known {
		return format, nil
	}
	return "", fmt.Errorf("cannot tell the format of %s; end its name in .json, .html, .md, .csv or .xml (JUnit)", path)
}

func extensionOf(path string) string { return strings.ToLower(filepath.Ext(path)) }

// Write renders a report, which depends on the results alone.
func Write(w io.Writer, results *Results, format Format) error {
	switch format {
	case Table:
		return writeTable(w, results)
	case JSON:
		return WriteJSON(w, results)
	case Markdown:
		return writeMarkdown(w, results)
	case CSV:
		return writeCSV(w, results)
	case JUnit:
		return writeJUnit(w, results)
	case HTML:
		return writeHTML(w, results)
	}
	return fmt.Errorf("unknown format %q", format)
}

// WriteJSON writes a document with a line for each key, and each list of numbers on one line.
func WriteJSON[Value any](w io.Writer, value *Value) error {
	var indented bytes.Buffer
	encoder := json.NewEncoder(&indented)
	encoder.SetEscapeHTML(false) // or every "<=" of an expectation would be unreadable
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(value); err != nil {
		return err
	}
	_, err := w.Write(joinShortParts(indented.Bytes()))
	return err
}

// joinShortParts puts each list of numbers, and each object of up to two plain keys, on one line.
// A string holds no line break, so joining lines cannot change what the JSON says.
func joinShortParts(indented []byte) []byte {
	joined := make([]byte, 0, len(indented)/2)
	for {
		inside := bytes.IndexAny(indented, "[{") + 1
		if inside == 0 {
			return append(joined, indented...)
		}
		joined, indented = append(joined, indented[:inside]...), indented[inside:]
		end := bytes.IndexAny(indented, "[]{}")
		if end <= 0 || indented[0] != '\n' {
			continue
		}
		part := indented[:end]
		if indented[end] == ']' && !bytes.Contains(part, []byte(`"`)) || indented[end] == '}' && bytes.Count(part, []byte("\n")) <= 3 {
			for line := range bytes.Lines(part) {
				if joined = append(joined, bytes.TrimLeft(bytes.TrimSuffix(line, []byte("\n")), " ")...); bytes.HasSuffix(line, []byte(",\n")) {
					joined = append(joined, ' ')
				}
			}
			indented = indented[end:]
		}
	}
}
