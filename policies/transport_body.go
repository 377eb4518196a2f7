package policies

import (
	"context"
	"errors"
	"io"
)

// storedBody is an answer in memory, followed by whatever ended the reading of it.
type storedBody struct {
	left []byte
	end  error
}

func (b *storedBody) Read(p []byte) (int, error) {
	n := copy(p, b.left)
	if b.left = b.left[n:]; len(b.left) > 0 {
		return n, nil
	}
	return n, b.end
}

// WriteTo spares io.Copy its buffer.
func (b *storedBody) WriteTo(w io.Writer) (int64, error) {
	n, err := w.Write(b.left)
	if b.left = b.left[n:]; err == nil && b.end != io.EOF { //nolint:errorlint // a reader ends with io.EOF itself
		err = b.end
	}
	return int64(n), err
}

func (*storedBody) Close() error { return nil }

// openBody is an answer that is still coming. Closing it ends its attempt.
type openBody struct {
	read    storedBody
	rest    io.ReadCloser
	attempt *attempt
}

func (b *openBody) Read(p []byte) (int, error) {
	if len(b.read.left) > 0 {
		return b.read.Read(p)
	}
	n, err := b.rest.Read(p)
	if err != nil && !errors.Is(err, io.EOF) && b.attempt.timedOut() {
		err = &Error{Outcome: TimedOut, Upstream: b.attempt.upstream, Err: withCause(err, context.DeadlineExceeded)}
	}
	return n, err
}

func (b *openBody) Close() error {
	defer b.attempt.end()
	return b.rest.Close()
}
