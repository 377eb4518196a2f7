package reports

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/pretty"

	"github.com/drover/drover/internal/conf"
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
	}
	return fmt.Errorf("unknown format %q", format)
}

// WriteJSON writes a document with a line for each key, and each list of numbers on one line.
func WriteJSON[Document any](w io.Writer, document *Document) error {
	var compact strings.Builder
	encoder := json.NewEncoder(&compact)
	encoder.SetEscapeHTML(false) // or every "<=" of an expectation would be unreadable
	if err := encoder.Encode(document); err != nil {
		return err
	}
	_, err := w.Write(pretty.PrettyOptions([]byte(compact.String()), &pretty.Options{Width: math.MaxInt32, Indent: "  "}))
	return err
}
