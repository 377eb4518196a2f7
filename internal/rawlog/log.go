// Package rawlog streams a record of each call or attempt to a file, as JSON lines, CSV or vegeta's encoding.
package rawlog

import (
	"fmt"
	"path/filepath"
	"strings"
	"sync"

	"github.com/drover/drover/internal/recorder"
	"github.com/drover/drover/internal/wholefile"
)

// RunLabel says which run a raw record belongs to.
type RunLabel struct {
	Scenario, Engine, Policy string
	Index                    int
	Seed                     uint64
	// Upstreams and Classes give names to the indexes in the records.
	Upstreams, Classes []string
}

// Log is a file of raw records, which appears when it is committed. It keeps no record in memory,
// and any number of runs may write to it at once.
type Log[Record any] struct {
	mu   sync.Mutex
	file *wholefile.File
	err  error // the first failure
	// start returns the writer of one run's records.
	start func(RunLabel) func(*Record)
}

// The two kinds of log.
type (
	// CallLog has a record for each call.
	CallLog = Log[recorder.Call]
	// AttemptLog has a record for each attempt, as the upstream saw it.
	AttemptLog = Log[recorder.Attempt]
)

// CreateCallLog starts a log as .jsonl, .csv, or .bin in vegeta's own encoding.
func CreateCallLog(path string) (*CallLog, error) {
	switch extensionOf(path) {
	case ".jsonl", ".csv":
		return createTextLog(path, callColumns, (*line).call)
	case ".bin":
		return createVegetaLog(path)
	}
	return nil, fmt.Errorf("cannot tell the format of %s; end its name in .jsonl, .csv or .bin (vegeta)", path)
}

// CreateAttemptLog starts a log as .jsonl or .csv.
func CreateAttemptLog(path string) (*AttemptLog, error) {
	switch extensionOf(path) {
	case ".jsonl", ".csv":
		return createTextLog(path, attemptColumns, (*line).attempt)
	}
	return nil, fmt.Errorf("cannot tell the format of %s; end its name in .jsonl or .csv", path)
}

// Run returns the function that takes one run's records, one at a time.
// A failure to write them is reported by [Log.Commit].
func (l *Log[Record]) Run(label RunLabel) func(*Record) { return l.start(label) }

// Commit puts the file in place, unless a record could not be written.
func (l *Log[Record]) Commit() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.err != nil {
		l.file.Abort()
		return l.err
	}
	return l.file.Commit()
}

// Abort drops the records. After Commit it does nothing.
func (l *Log[Record]) Abort() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.file.Abort()
}

// locked runs a write, unless an earlier one failed.
func (l *Log[Record]) locked(write func() error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.err == nil {
		l.err = write()
	}
}

func (l *Log[Record]) write(data []byte) {
	l.locked(func() error {
		_, err := l.file.Write(data)
		return err
	})
}

func extensionOf(path string) string { return strings.ToLower(filepath.Ext(path)) }
