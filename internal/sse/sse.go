// Package sse splits a text/event-stream into frames, keeping every byte, so
// that a stream can be judged and passed on unchanged.
package sse

import (
	"bufio"
	"bytes"
	"io"
)

// MaxFrame is the size of the longest frame. It leaves room for an encoded image.
const MaxFrame = 16 << 20

// Frame is an event, a comment or a stray line ending. Its slices are valid until the next one is read.
type Frame struct {
	Raw  []byte // as it was sent
	Name []byte // the event field
	Data []byte // the data fields, joined by newlines
	Cut  bool   // the stream ended before the blank line that closes it
}

// Reader reads frames. Call [Reader.Reset] first.
type Reader struct {
	scanner bufio.Scanner
	buffer  [4 << 10]byte
	joined  []byte
	started bool
	cut     bool
	// How far the unfinished frame has been searched, so that a long one that
	// comes in small pieces is searched once.
	searched, lineStart int
}

// Reset starts on a new stream, and lets go of the last one.
func (r *Reader) Reset(stream io.Reader) {
	r.scanner = *bufio.NewScanner(stream)
	r.scanner.Buffer(r.buffer[:], MaxFrame)
	r.scanner.Split(r.split)
	r.joined, r.started, r.cut, r.searched, r.lineStart = nil, false, false, 0, 0
}

// Next returns the next frame as soon as it is whole. The error is io.EOF at a
// clean end, and bufio.ErrTooLong for a frame over [MaxFrame].
func (r *Reader) Next() (Frame, error) {
	if !r.scanner.Scan() {
		if err := r.scanner.Err(); err != nil {
			return Frame{}, err
		}
		return Frame{}, io.EOF
	}
	frame := Frame{Raw: r.scanner.Bytes(), Cut: r.cut}
	text := frame.Raw
	if !r.started {
		r.started, text = true, bytes.TrimPrefix(text, []byte("\ufeff"))
	}
	dataLines := 0
	for len(text) > 0 {
		line := text[:lineLength(text)]
		text = text[min(len(line)+1, len(text)):]
		field, value, _ := bytes.Cut(line, []byte(":"))
		value = bytes.TrimPrefix(value, []byte(" "))
		switch string(field) {
		case "event":
			frame.Name = value
		case "data":
			if dataLines++; dataLines == 2 {
				r.joined = append(r.joined[:0], frame.Data...)
			}
			if dataLines > 1 {
				r.joined = append(append(r.joined, '\n'), value...)
				value = r.joined
			}
			frame.Data = value
		}
	}
	// Gemini ends a failed stream with an error object that is in no field.
	if dataLines == 0 && bytes.HasPrefix(frame.Raw, []byte("{")) && bytes.Contains(frame.Raw, []byte(`"error"`)) {
		frame.Data = frame.Raw
	}
	return frame, nil
}

// split ends a frame at a blank line, or after a comment that stands first:
// some servers keep a stream alive with comments and no blank lines.
func (r *Reader) split(data []byte, atEOF bool) (int, []byte, error) {
	for {
		end := r.searched + lineLength(data[r.searched:])
		if end == len(data) {
			break
		}
		next := end + 1
		if data[end] == '\r' && next < len(data) && data[next] == '\n' {
			next++
		}
		lateLineFeed := end > 0 && data[end] == '\n' && data[end-1] == '\r'
		if !lateLineFeed && (end == r.lineStart || data[0] == ':') {
			r.searched, r.lineStart = 0, 0
			return next, data[:next], nil
		}
		r.searched, r.lineStart = next, next
	}
	r.searched = len(data)
	if atEOF && len(data) > 0 {
		r.searched, r.lineStart, r.cut = 0, 0, true
		return len(data), data, nil
	}
	return 0, nil, nil
}

// lineLength is the length of text before its first CR or LF.
func lineLength(text []byte) int {
	if i := bytes.IndexAny(text, "\r\n"); i >= 0 {
		return i
	}
	return len(text)
}
