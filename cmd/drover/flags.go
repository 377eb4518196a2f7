package main

import (
	"errors"
	"fmt"
	"os"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/drover/drover/internal/harness"
)

func addShardFlag(cmd *cobra.Command, work string) {
	cmd.Flags().String("shard", "", "make share `I/N` of the "+work+", from 0; N alone takes I from JOB_COMPLETION_INDEX")
}

// readShard returns nil if --shard was not given.
func readShard(cmd *cobra.Command) (shard *harness.Shard, err error) {
	if flag := cmd.Flags().Lookup("shard"); flag.Changed {
		if shard, err = harness.ParseShard(flag.Value.String(), os.Getenv("JOB_COMPLETION_INDEX")); err != nil {
			return nil, fmt.Errorf("--shard %q: %w", flag.Value, err)
		}
	}
	return shard, nil
}

func addAllowRemoteFlag(cmd *cobra.Command, allowed *bool) {
	cmd.Flags().BoolVar(allowed, "allow-remote", false, "allow addresses other than loopback, to listen on and to send load to")
}

func addMaxForwardedFlag(cmd *cobra.Command, most *int64) {
	cmd.Flags().Func("max-forwarded", "forward at most `N` requests to real services, over all runs; a proxy needs it with --allow-remote", func(text string) (err error) {
		if *most, err = strconv.ParseInt(text, 10, 64); err != nil || *most < 1 {
			return errors.New("must be a whole number, 1 or more")
		}
		return nil
	})
}

func completeWith(cmd *cobra.Command, flag string, choices []string) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)))
}
