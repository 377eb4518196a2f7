package httpjudge

import (
	"bufio"
	"errors"
	"io"
	"os"
	"sync"
	"time"

	"github.com/drover/drover/internal/aiapi"
	"github.com/drover/drover/internal/sse"
)

// After its last event a stream gets this long, and this many bytes, to end so that its connection can be reused.
const (
	drainTime  = 250 * time.Millisecond
	drainBytes = 64 << 10
)

var frameReaders = sync.Pool{New: func() any { return new(sse.Reader) }}

// streamReader follows one stream of events. The package comment describes its two phases.
type streamReader struct {
	Options
	call         Call
	frames       *sse.Reader
	contentBy    time.Duration // when the next content must have come
	readDeadline time.Duration // what SetDeadline was last told
	held         []byte        // what came before the commit
	message      string        // of an error event
	committed    bool
	finished     bool // an event has given a finish reason
	drained      bool
	undelivered  bool
	usage        aiapi.Usage
	chunks       int64
}

func readStream(call Call, body io.Reader, options *Options) Result {
	by := call.FirstContentBy(options.Began)
	s := streamReader{Options: *options, call: call, frames: frameReaders.Get().(*sse.Reader), contentBy: by, readDeadline: by}
	s.frames.Reset(body)
	outcome, err := s.readEvents()
	s.frames.Reset(nil)
	frameReaders.Put(s.frames)
	if err != nil {
		outcome = outcomeOfError(call, err)
	}
	return Result{
		Outcome: outcome, Committed: s.committed, Usage: s.usage, Chunks: s.chunks, Undelivered: s.undelivered,
		Drained: s.drained, Kept: s.held, Message: s.message, Err: err,
	}
}

// readEvents reads until an event decides the outcome, or there is an error.
func (s *streamReader) readEvents() (Outcome, error) {
	for {
		frame, err := s.frames.Next()
		s.drained = errors.Is(err, io.EOF)
		kind := aiapi.End
		switch {
		case s.drained && s.API != nil && !s.finished:
			return 0, io.ErrUnexpectedEOF
		case s.drained: // this stream needs no end marker
		case err != nil:
			return 0, err
		case s.contentBy < Forever && s.call.Now() >= s.contentBy:
			return 0, os.ErrDeadlineExceeded
		default:
			kind = KindOf(frame, s.API)
			s.note(frame, kind)
		}
		// A stream with no content at all commits at its end.
		if !s.committed && (kind == aiapi.Content || kind == aiapi.End) {
			s.committed = s.call.Commit()
			if !s.committed {
				return Cancelled, nil
			}
		}
		if !s.committed && len(s.held) > MaxBody {
			return 0, bufio.ErrTooLong
		}
		s.undelivered = !s.deliver(frame.Raw)
		switch {
		case kind == aiapi.Malformed:
			return Network, nil
		case kind == aiapi.End, kind == aiapi.Failure:
			// A failed write is no failure if the user has closed the body, which only the sink's owner knows.
			var outcome Outcome
			outcome, s.message = OutcomeOfKind(kind, frame.Data)
			s.drain()
			return outcome, nil
		case s.undelivered:
			return Cancelled, nil
		case kind == aiapi.Content:
			s.contentBy = s.call.NextContentBy(s.call.Now())
		}
		s.setDeadline(s.contentBy)
	}
}

// note keeps what an event says of the answer as a whole.
func (s *streamReader) note(frame sse.Frame, kind aiapi.Kind) {
	if s.API == nil {
		return
	}
	// A last event may lack the blank line that closes it.
	s.finished = s.finished || s.API.Finished(frame.Data) && (!frame.Cut || aiapi.Valid(frame.Data))
	if s.CountUsage {
		s.usage = s.API.Usage(frame.Data, s.usage)
		if kind == aiapi.Content {
			s.chunks++
		}
	}
}

// KindOf classifies a frame of a stream. With a nil API, any data is content.
func KindOf(frame sse.Frame, api *aiapi.API) aiapi.Kind {
	kind := aiapi.Metadata
	if api != nil {
		kind = api.Event(frame.Name, frame.Data)
	} else if len(frame.Data) > 0 {
		kind = aiapi.Content
	}
	// Whatever cut the frame short is the failure to report, and the next read returns it.
	if frame.Cut && (kind == aiapi.Content || kind == aiapi.Malformed) {
		return aiapi.Metadata
	}
	return kind
}

// deliver holds raw back until the commit, and from then on writes it. It returns false if the sink fails.
func (s *streamReader) deliver(raw []byte) bool {
	if !s.Keep {
		return true
	}
	if !s.committed || s.Sink == nil {
		s.held = append(s.held, raw...)
		return true
	}
	if s.held != nil {
		raw, s.held = append(s.held, raw...), nil
	}
	// The time that a slow user takes to read does not count as the upstream being idle.
	s.setDeadline(s.Deadline)
	began := s.call.Now()
	_, err := s.Sink.Write(raw)
	s.contentBy = min(s.Deadline, s.contentBy+s.call.Now()-began)
	return err == nil
}

// drain reads on to the end of a stream whose outcome is known.
func (s *streamReader) drain() {
	s.setDeadline(min(s.Deadline, s.call.Now()+drainTime))
	for left := drainBytes; left > 0; {
		frame, err := s.frames.Next()
		if err != nil {
			s.drained = errors.Is(err, io.EOF)
			return
		}
		left -= len(frame.Raw)
		// The LF of the last event's CRLF can come by itself.
		if string(frame.Raw) == "\n" && !s.deliver(frame.Raw) {
			return
		}
	}
}

func (s *streamReader) setDeadline(deadline time.Duration) {
	if deadline != s.readDeadline && s.SetDeadline != nil {
		s.readDeadline = deadline
		s.SetDeadline(deadline)
	}
}
