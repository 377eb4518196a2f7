package server

import (
	"bytes"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"github.com/drover/drover/internal/aiwire"
	"github.com/drover/drover/mockupstream"
	"github.com/drover/drover/policies"
)

// MaxBody is the largest request body that is read.
const MaxBody = 8 << 20

// The size of a call that does not state its own.
const (
	bytesInToken        = 4
	defaultOutputTokens = 50
)

// Attempt is one request on its way through the model.
type Attempt struct {
	mockupstream.Exchange
	// Upstream is an index into Config.Upstreams.
	Upstream int
	// HTTP and Body are the request. They are valid in Calls.Identify only.
	HTTP *http.Request
	Body []byte
	// Direct, set by Calls.Identify, means that the sender acts out the connection faults itself: see [UnreachableHeader].
	Direct bool
	// Owner may be set by Calls.Identify. Without one, a sender that leaves has timed out.
	Owner Owner

	answered chan struct{}
	answer   mockupstream.Answer // a copy for the handler, which holds no lock
	start    time.Time
	source   io.LimitedReader
	in       bytes.Buffer
	out      []byte
}

var attempts = sync.Pool{New: func() any { return &Attempt{answered: make(chan struct{}, 1)} }}

// Answered implements mockupstream.Caller.
func (a *Attempt) Answered() {
	a.answer = a.Answer
	a.answered <- struct{}{}
}

func (e *endpoint) serveAttempt(w http.ResponseWriter, r *http.Request) {
	a := attempts.Get().(*Attempt)
	a.in.Reset()
	a.source = io.LimitedReader{R: r.Body, N: MaxBody + 1}
	if r.ContentLength <= MaxBody {
		if _, err := a.in.ReadFrom(&a.source); err != nil {
			return // it was abandoned before it arrived
		}
	}
	if r.ContentLength > MaxBody || a.source.N == 0 {
		w.Header().Set("Connection", "close")
		e.refusal(http.StatusRequestEntityTooLarge, tooLargeCode)(w, r)
		return
	}
	a.Upstream, a.HTTP, a.Body, a.Direct, a.Owner = e.index, r, a.in.Bytes(), false, nil
	a.Question = mockupstream.Question{Key: keyOf(r.Header), Caller: a}
	withUsage := a.readBody(e.upstream.Config.API != mockupstream.Plain)

	e.send(a)
	select {
	case <-a.answered:
	default:
		select {
		case <-a.answered:
		case <-r.Context().Done():
			e.leave(a)
			return
		}
	}
	reply := reply{endpoint: e, w: w, r: r, Attempt: a, withUsage: withUsage}
	const mostPooled = 64 << 10
	if reusable := reply.act(); reusable && a.in.Cap() <= mostPooled && cap(a.out) <= mostPooled {
		a.HTTP, a.Owner, a.History, a.source.R = nil, nil, nil, nil
		attempts.Put(a)
	}
}

// Read returns what an upstream reads from a request: its key, what it asks for, and whether the AI APIs find it malformed.
func Read(header http.Header, body []byte) mockupstream.Question {
	a := Attempt{Body: body}
	a.readBody(true)
	a.Key, a.Request.Model = keyOf(header), strings.Clone(a.Request.Model)
	return a.Question
}

// readBody fills in the request, and reports whether a stream is to end with its usage.
func (a *Attempt) readBody(strict bool) (withUsage bool) {
	a.Request = policies.Request{PromptTokens: int64(len(a.Body)+bytesInToken-1) / bytesInToken, OutputTokens: defaultOutputTokens}
	hasMessages := false
	if aiwire.Valid(a.Body) {
		gjson.ParseBytes(a.Body).ForEach(func(key, value gjson.Result) bool {
			switch key.Str {
			case "model":
				a.Request.Model = value.Str
			case "stream":
				a.Request.Stream = value.Type == gjson.True
			case "max_tokens", "max_completion_tokens":
				if limit := value.Int(); limit > 0 {
					a.Request.OutputTokens = min(limit, defaultOutputTokens)
				}
			case "stream_options":
				withUsage = value.Get("include_usage").Bool()
			case "messages":
				hasMessages = value.IsArray()
			}
			return true
		})
	}
	a.Malformed = strict && (a.Request.Model == "" || !hasMessages)
	return withUsage
}

func (e *endpoint) send(a *Attempt) {
	s := e.server
	now := s.lock()
	defer s.unlock(now)
	if s.start.IsZero() {
		s.start = time.Now()
		s.agenda.FireThrough(0)
	}
	a.start = s.start
	s.config.Calls.Identify(now, a)
	e.upstream.Send(now, &a.Exchange)
}

func (e *endpoint) leave(a *Attempt) {
	e.server.With(func(now time.Duration, _ *mockupstream.Model) {
		why := policies.TimedOut
		if a.Owner != nil {
			why = a.Owner.WhyLeft()
		}
		a.Leave(now, why)
	})
}
