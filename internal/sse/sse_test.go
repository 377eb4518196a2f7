package sse_test

import (
	"bufio"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/sse"
)

// readAll returns the stream's bytes, and each event that has any field as name=data.
func readAll(t *testing.T, stream io.Reader) (raw string, events []string) {
	var reader sse.Reader
	var all strings.Builder
	reader.Reset(stream)
	for {
		frame, err := reader.Next()
		if err != nil {
			require.ErrorIs(t, err, io.EOF)
			return all.String(), events
		}
		all.Write(frame.Raw)
		if event := string(frame.Name) + "=" + string(frame.Data); event != "=" {
			if frame.Cut {
				event += " (cut)"
			}
			events = append(events, event)
		}
	}
}

var streams = map[string][]string{
	"data: a\n\ndata: b\n\n":                    {"=a", "=b"},
	"event: x\r\ndata: a\r\n\r\ndata:b\r\n\r\n": {"x=a", "=b"},
	"data: a\r\rdata: b\r\r":                    {"=a", "=b"},
	"data: a\ndata\ndata:  b\n\n":               {"=a\n\n b"},
	"\ufeffdata: a\n\n":                         {"=a"},
	": hi\n: hi\ndata: a\n: hi\ndata: b\n\n":    {"=a\nb"},
	"\n\nid: 1\nretry: 5\n\ndata: a\n":          {"=a (cut)"},
}

func TestFramesDoNotDependOnHowBytesArrive(t *testing.T) {
	for stream, want := range streams {
		for _, source := range []io.Reader{strings.NewReader(stream), iotest.OneByteReader(strings.NewReader(stream))} {
			raw, events := readAll(t, source)
			assert.Equal(t, stream, raw)
			assert.Equal(t, want, events, "%q", stream)
		}
	}
}

func TestACommentWithNoBlankLineIsAFrameAtOnce(t *testing.T) {
	var reader sse.Reader
	reader.Reset(io.MultiReader(strings.NewReader(": alive\n"), iotest.ErrReader(io.ErrNoProgress)))
	frame, err := reader.Next()
	require.NoError(t, err)
	assert.Equal(t, sse.Frame{Raw: []byte(": alive\n")}, frame)
}

func TestAnOversizedFrameIsRefused(t *testing.T) {
	var reader sse.Reader
	reader.Reset(strings.NewReader("data: " + strings.Repeat("x", sse.MaxFrame) + "\n\n"))
	_, err := reader.Next()
	require.ErrorIs(t, err, bufio.ErrTooLong)
}

func FuzzReader(f *testing.F) {
	for stream := range streams {
		f.Add(stream)
	}
	f.Fuzz(func(t *testing.T, stream string) {
		raw, events := readAll(t, strings.NewReader(stream))
		rawByBytes, eventsByBytes := readAll(t, iotest.OneByteReader(strings.NewReader(stream)))
		require.Equal(t, stream, raw)
		require.Equal(t, stream, rawByBytes)
		require.Equal(t, events, eventsByBytes)
	})
}
