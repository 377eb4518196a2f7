package main

import (
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/drover/drover/internal/cmdline"
)

// repeatCommand returns the command as it was given, without its secrets and the flags that say where output goes.
func repeatCommand(cmd *cobra.Command, scenarioNames []string) string {
	words := strings.Fields(cmd.CommandPath())
	for _, name := range scenarioNames {
		words = append(words, cmdline.Path(name))
	}
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		values := []string{flag.Value.String()}
		if list, ok := flag.Value.(pflag.SliceValue); ok {
			values = list.GetSlice()
		}
		for _, value := range values {
			switch name := "--" + flag.Name; {
			case name == "--format" || name == "--out" || name == "--write" || name == "--shard":
			case name == "--set":
				words = append(words, name, cmdline.Setting(value))
			case name == "--policies":
				words = append(words, name, cmdline.Path(value))
			case flag.NoOptDefVal == "":
				words = append(words, name, value)
			case flag.NoOptDefVal == value:
				words = append(words, name)
			default:
				words = append(words, name+"="+value)
			}
		}
	})
	return shellescape.QuoteCommand(words)
}
