// Package reports renders results as a terminal table, HTML, Markdown, CSV, JUnit or JSON.
package reports

import (
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drover/drover/internal/blocks"
	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/jsonfile"
	"github.com/drover/drover/internal/wording"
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
	case JSON:
		return jsonfile.Write(w, results)
	case CSV:
		return writeCSV(w, results)
	case JUnit:
		return writeJUnit(w, results)
	}
	return blocks.Write(w, format, wording.Run(results))
}
