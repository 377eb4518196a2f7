package main

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/drover/drover/internal/blocks"
	"github.com/drover/drover/internal/text"
	"github.com/drover/drover/internal/wholefile"
	"github.com/drover/drover/reports"
)

// output is the flags that say where results go.
type output struct {
	format string
	files  []string
}

func (o *output) addFlags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&o.format, "format", string(reports.Table), "what goes to stdout: "+text.Or(reports.FormatNames()))
	cmd.Flags().StringArrayVar(&o.files, "out", nil, "write a `FILE`: "+blocks.Extensions()+"; repeatable")
	completeWith(cmd, "format", reports.FormatNames())
}

// check reports an output that cannot be written, before any work is done.
func (o *output) check() error {
	if _, err := reports.ParseFormat(o.format); err != nil {
		return fmt.Errorf("--format: %w", err)
	}
	for _, path := range o.files {
		_, err := reports.FormatOf(path)
		if err == nil {
			err = wholefile.Check(path)
		}
		if err != nil {
			return fmt.Errorf("--out: %w", err)
		}
	}
	return nil
}

// uses reports whether stdout or any file gets a format.
func (o *output) uses(format reports.Format) bool {
	printed, _ := reports.ParseFormat(o.format) // check reports a failure
	return printed == format || slices.ContainsFunc(o.files, func(path string) bool {
		saved, _ := reports.FormatOf(path)
		return saved == format
	})
}

func (o *output) write(stdout io.Writer, results *reports.Results) error {
	return o.render(stdout, func(w io.Writer, format reports.Format) error { return reports.Write(w, results, format) })
}

// render writes to every destination, even after one has failed.
func (o *output) render(stdout io.Writer, write func(io.Writer, reports.Format) error) error {
	var failures []error
	for _, path := range o.files {
		format, _ := reports.FormatOf(path) // checked before
		failures = append(failures, wholefile.Write(path, func(w io.Writer) error { return write(w, format) }))
	}
	format, _ := reports.ParseFormat(o.format)
	return errors.Join(append(failures, write(stdout, format))...)
}

// checkDistinct refuses to write a file twice, or over an input. Empty paths are ignored.
func checkDistinct(inputs, outputs []string) error {
	for i, path := range outputs {
		same := func(other string) bool { return path != "" && other != "" && wholefile.Same(path, other) }
		if slices.ContainsFunc(inputs, same) {
			return fmt.Errorf("%s is an input, which would be lost; write to another file", path)
		}
		if slices.ContainsFunc(outputs[:i], same) {
			return fmt.Errorf("%s would be written twice; give each output a file of its own", path)
		}
	}
	return nil
}
