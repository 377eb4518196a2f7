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
	"github.com/drover/drover/internal/slicex"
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

// FormatNames lists what [ParseFormat] accepts.
func FormatNames() []string {
	return slicex.Map(blocks.Formats, func(f blocks.Format) string { return f.Name })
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
	for _, f := range blocks.Formats {
		if f.Extension != "" && strings.EqualFold(f.Extension, filepath.Ext(path)) {
			return Format(f.Name), nil
		}
	}
	return "", fmt.Errorf("cannot tell the format of %s; end its name in %s", path, blocks.Extensions())
}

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
