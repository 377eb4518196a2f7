package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/drover/drover/internal/rawlog"
)

// records is the files of raw records.
type records struct {
	callsPath, attemptsPath string
	calls                   *rawlog.CallLog
	attempts                *rawlog.AttemptLog
}

func (r *records) addCallsFlag(cmd *cobra.Command) {
	cmd.Flags().StringVar(&r.callsPath, "calls", "", "write a record for each call to this `FILE`: .jsonl, .csv, or .bin for vegeta")
}

func (r *records) addAttemptsFlag(cmd *cobra.Command) {
	cmd.Flags().StringVar(&r.attemptsPath, "attempts", "", "write a record for each attempt, as the upstream saw it, to this `FILE`: .jsonl or .csv")
}

func (r *records) create() (err error) {
	if r.callsPath != "" {
		if r.calls, err = rawlog.CreateCallLog(r.callsPath); err != nil {
			return fmt.Errorf("--calls: %w", err)
		}
	}
	if r.attemptsPath != "" {
		if r.attempts, err = rawlog.CreateAttemptLog(r.attemptsPath); err != nil {
			return fmt.Errorf("--attempts: %w", err)
		}
	}
	return nil
}

func (r *records) commit() (err error) {
	if r.calls != nil {
		err = r.calls.Commit()
	}
	if r.attempts != nil {
		err = errors.Join(err, r.attempts.Commit())
	}
	return err
}

// abort drops whatever was not committed.
func (r *records) abort() {
	if r.calls != nil {
		r.calls.Abort()
	}
	if r.attempts != nil {
		r.attempts.Abort()
	}
}
