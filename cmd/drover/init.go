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

	"github.com/spf13/cobra"

	"github.com/drover/drover/internal/wholefile"
	"github.com/drover/drover/scenarios"
)

func newInit() *cobra.Command {
	return &cobra.Command{
		Use:   "init [NAME]",
		Short: "Write a scenario file to start from",
		Long: `Write a commented scenario to NAME.yaml, or to scenario.yaml. If NAME is a built-in
scenario, the file is a copy of it. No file is ever overwritten.`,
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
			if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
				return fmt.Errorf(`%s is already there; give another name, as in "drover init other"`, path)
			}
			err := wholefile.Write(path, func(w io.Writer) error { _, err := w.Write(text); return err })
			if err == nil {
				fmt.Fprintf(cmd.OutOrStdout(), "Wrote %s. Run it with: drover run %[1]s\n", path)
			}
			return err
		},
	}
}
