package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/drover/drover/internal/escape"
)

// printLine prints one line that may hold a user's text, with any control characters spelt out.
func printLine(w io.Writer, format string, args ...any) {
	fmt.Fprintln(w, escape.Controls(fmt.Sprintf(format, args...)))
}

// surviveClosedPipes keeps "drover ... | head" from ending the process before its files are saved.
// It catches the signal because the commands that drover starts would inherit ignoring it.
func surviveClosedPipes() { signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) }

// checkedWriter keeps the first error of a stream, so that no command has to check each print.
// A closed pipe is no error, since its reader has had all that it wanted.
type checkedWriter struct {
	out io.Writer
	err error
}

func (w *checkedWriter) Write(data []byte) (int, error) {
	if w.err == nil {
		if _, err := w.out.Write(data); !errors.Is(err, syscall.EPIPE) {
			w.err = err
		}
	}
	return len(data), nil
}
