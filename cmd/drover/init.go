package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"

	"github.com/drover/drover/internal/schema"
	"github.com/drover/drover/internal/wholefile"
	"github.com/drover/drover/scenarios"
)

func newInit() *cobra.Command {
	return &cobra.Command{
		Use:   "init [NAME]",
		Short: "Write a scenario file to start from",
		Long: `Write a commented scenario to NAME.yaml, or to scenario.yaml. If NAME is a built-in
scenario, the file is a copy of it. The JSON Schema that it refers to is written beside
it. No file is ever overwritten.`,
		Args:      cobra.MaximumNArgs(1),
		ValidArgs: scenarios.BuiltinNames(),
		RunE: func(cmd *cobra.Command, names []string) error {
			path := append(names, "scenario")[0]
			text, isBuiltin := scenarios.BuiltinText(path)
			if !isBuiltin {
				text = scenarios.Starter()
			}
			if !slices.Contains([]string{".yaml", ".yml"}, strings.ToLower(filepath.Ext(path))) {
				path += ".yaml"
			}
			err := writeNew(path, schemaComment+"\n"+string(text))
			if errors.Is(err, fs.ErrExist) {
				return fmt.Errorf(`%s is already there; give another name, as in "drover init other"`, path)
			} else if err != nil {
				return err
			}
			printLine(cmd.OutOrStdout(), "Wrote %s. Run it with: drover run %s", path, shellescape.Quote(path))
			beside := filepath.Join(filepath.Dir(path), schema.FileName)
			err = writeNew(beside, schema.JSON)
			if errors.Is(err, fs.ErrExist) {
				return nil
			} else if err == nil {
				printLine(cmd.OutOrStdout(), "Wrote %s, for completion in editors.", beside)
			}
			return err
		},
	}
}

// writeNew returns fs.ErrExist if anything is at path, even a broken link.
func writeNew(path, text string) error {
	if _, err := os.Lstat(path); err == nil {
		return fs.ErrExist
	}
	return wholefile.Write(path, func(w io.Writer) error { _, err := io.WriteString(w, text); return err })
}
