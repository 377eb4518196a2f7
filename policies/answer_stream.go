package policies

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"os"
	"sync"
	"time"

	"github.com/drover/drover/internal/aiapi"
	"github.com/drover/drover/internal/sse"
)

// After its last event a stream gets this long, and this many bytes, to end and leave its connection fit for reuse.
const (
	lingerTime  = 250 * time.Millisecond
	lingerBytes = 64 << 10
)

var frameReaders = sync.Pool{New: func() any { return new(sse.Reader) }}

// streamReader follows one stream of events.
type streamReader struct {
	Reading
	call      *Call
	frames    *sse.Reader
	due       time.Duration // when the next content must have come
	bound     time.Duration // what Bound was last told
	held      []byte        // what came before the commit
	committed bool
	ended     bool
}

func readStream(call *Call, body io.Reader, reading *Reading) (result Result, ended bool) {
	due := call.FirstContentBy(reading.Began)
	s := streamReader{Reading: *reading, call: call, frames: frameReaders.Get().(*sse.Reader), due: due, bound: due}
	s.frames.Reset(body)
	outcome, err := s.follow()
	s.frames.Reset(nil)
	frameReaders.Put(s.frames)

	result.Outcome = outcome
	if err != nil {
		result = brokenOff(call, err)
	}
	result.Committed = s.committed
	if s.kept != nil {
		*s.kept = keptBody{read: s.held, err: err}
	}
	return result, s.ended
}

// follow reads events until one decides the outcome, or there is an error.
func (s *streamReader) follow() (Outcome, error) {
	for {
		frame, err := s.frames.Next()
		s.ended = errors.Is(err, io.EOF)
		switch {
		case s.ended && s.JSON:
			return 0, io.ErrUnexpectedEOF
		case s.ended && !s.commit():
			return Cancelled, nil
		case s.ended:
			return OK, s.pass(nil)
		case err != nil:
			return 0, err
		case s.due < Forever && s.call.Now() >= s.due:
			return 0, os.ErrDeadlineExceeded
		}
		meaning := s.meaningOf(frame)
		// An answer with no content at all commits at its end.
		if (meaning == aiapi.Content || meaning == aiapi.End) && !s.commit() {
			return Cancelled, nil
		}
		err = s.pass(frame.Raw)
		switch {
		case meaning == aiapi.Malformed:
			return Network, nil
		case meaning == aiapi.End, meaning == aiapi.Failure:
			// A reader may leave as soon as it has seen this event.
			s.linger()
			return outcomeOfMeaning(meaning), nil
		case err != nil:
			return 0, err
		case meaning == aiapi.Content && s.call.Idle == Forever:
			s.due = s.call.Deadline
		case meaning == aiapi.Content:
			s.due = s.call.NextContentBy(s.call.Now())
		}
		s.setBound(s.due)
	}
}

func (s *streamReader) meaningOf(frame sse.Frame) aiapi.Kind {
	meaning := aiapi.Metadata
	if s.JSON {
		meaning = aiapi.Unknown.Event(frame.Name, frame.Data)
	} else if len(frame.Data) > 0 {
		meaning = aiapi.Content
	}
	// What cut the frame short is the failure to report, and the next read has it.
	if frame.Cut && (meaning == aiapi.Content || meaning == aiapi.Malformed) {
		return aiapi.Metadata
	}
	return meaning
}

func (s *streamReader) commit() bool {
	s.committed = s.committed || s.call.Commit()
	return s.committed
}

// pass holds raw back until the commit, and from then on delivers it.
func (s *streamReader) pass(raw []byte) error {
	if s.Sink == nil && s.kept == nil {
		return nil
	}
	if !s.committed && len(s.held) > maxOtherBody {
		return bufio.ErrTooLong
	}
	if !s.committed || s.held != nil {
		s.held = append(s.held, raw...)
		raw = s.held
	}
	if !s.committed || s.Sink == nil {
		return nil
	}
	s.held = nil
	// The time that a slow reader takes is not the upstream's silence.
	s.setBound(s.call.Deadline)
	began := s.call.Now()
	err := pour(s.Sink, raw, nil)
	s.due = min(s.call.Deadline, s.due+s.call.Now()-began)
	return err
}

// linger reads on to the end of a stream whose outcome is known.
func (s *streamReader) linger() {
	s.setBound(min(s.call.Deadline, s.call.Now()+lingerTime))
	for left := lingerBytes; left > 0; {
		frame, err := s.frames.Next()
		if err != nil {
			s.ended = errors.Is(err, io.EOF)
			return
		}
		left -= len(frame.Raw)
		// The LF of the last event's CRLF can come by itself.
		if bytes.Equal(frame.Raw, []byte("\n")) && s.pass(frame.Raw) != nil {
			return
		}
	}
}

func (s *streamReader) setBound(deadline time.Duration) {
	if deadline != s.bound && s.Bound != nil {
		s.bound = deadline
		s.Bound(deadline)
	}
}
