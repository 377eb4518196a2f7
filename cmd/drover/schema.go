package main

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/drover/drover/internal/schema"
)

func newSchema() *cobra.Command {
	return &cobra.Command{
		Use:   "schema",
		Short: "Print the JSON Schema of scenario files, for editors",
		Long: `Print the JSON Schema of scenario files and --policies files. An editor with the YAML
language server uses it for a file that starts with:

  ` + schemaComment,
		Example: "  drover schema > " + schema.FileName,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := io.WriteString(cmd.OutOrStdout(), schema.JSON)
			return err
		},
	}
}

const schemaComment = "# yaml-language-server: $schema=./" + schema.FileName
