package httpattempt

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/drover/drover/internal/aiapi"
	"github.com/drover/drover/internal/httpjudge"
)

// MaxRequestBody is the longest body that is kept in memory in order to send it again.
const MaxRequestBody = 64 << 20

// Source is a user's request, from which the request of each attempt is made. Call [Source.Load] first.
type Source struct {
	// Original is the user's own, which is never changed.
	Original *http.Request
	// Request is what it asks for.
	aiapi.Request
	// API is nil unless the request is for an AI API.
	API *aiapi.API
	// Repeatable is true if the request is safe to send twice, and its body can be.
	Repeatable bool

	loaded []byte        // the whole body, if it is in memory
	text   []byte        // loaded without its compression, if it is a POST's and can be read
	unread io.ReadCloser // or else the body itself
	taken  atomic.Bool   // an attempt has read or closed unread
}

// Load decides whether a request may be repeated, and if so keeps its body. safe may be nil.
func (s *Source) Load(request *http.Request, safe func(*http.Request) bool) error {
	s.Original = request
	s.Repeatable = IsIdempotent(request) || safe != nil && safe(request)
	if request.Body != nil && request.Body != http.NoBody {
		if err := s.loadBody(); err != nil {
			return fmt.Errorf("reading the request's body: %w", err)
		}
	}
	s.Stream = s.Stream || httpjudge.IsEventStream(request.Header["Accept"])
	return nil
}

func (s *Source) loadBody() error {
	request := s.Original
	s.unread = request.Body
	api, isPost := aiapi.Unknown, request.Method == http.MethodPost
	var modelInPath string
	if isPost {
		path := request.URL.EscapedPath()
		api = aiapi.ForPath(path)
		modelInPath = api.ModelIn(path)
	}
	// A POST is read even if it has a GetBody, since it may name a model or ask for a stream.
	wanted := api != aiapi.Unknown || s.Repeatable && (isPost || request.GetBody == nil)
	if wanted && request.ContentLength <= MaxRequestBody {
		if err := s.readBody(); err != nil {
			return err
		}
	}
	if s.loaded != nil && isPost {
		s.text = decode(s.loaded, request.Header)
		s.Request = api.ReadRequest(s.text)
		if s.text == nil {
			s.PromptTokens = aiapi.CountTokens(s.loaded)
		}
	}
	s.Model = cmp.Or(modelInPath, s.Model)
	if !api.Metered() {
		s.PromptTokens, s.MaxTokens = 0, 0
	}
	if api.Owns(s.Request) {
		s.API, s.Repeatable = api, s.Repeatable || !s.Stateful
	}
	s.Repeatable = s.Repeatable && (s.loaded != nil || request.GetBody != nil)
	return nil
}

func (s *Source) readBody() error {
	body, ctx, length := s.unread, s.Original.Context(), s.Original.ContentLength
	if s.Original.GetBody == nil {
		// It may be a pipe whose writer has stalled.
		defer context.AfterFunc(ctx, func() { body.Close() })()
	}
	read, more, err := httpjudge.ReadUpTo(httpjudge.BufferFor(length), body, MaxRequestBody)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case err != nil:
		return err
	case more:
		s.unread = readCloser{io.MultiReader(bytes.NewReader(read), body), body}
	case length > 0 && length != int64(len(read)):
		return fmt.Errorf("it has %d bytes, but ContentLength is %d", len(read), length)
	default:
		s.loaded, s.unread = read, nil
		body.Close()
	}
	return nil
}

// NewRequest returns the request for an attempt.
func (s *Source) NewRequest(ctx context.Context, attempt *Attempt) (request *http.Request, err error) {
	request = s.Original.WithContext(ctx)
	// A response that is judged must be readable, and net/http undoes only the compression that it asked for itself.
	encoding := request.Header["Accept-Encoding"]
	if s.API != nil && len(encoding) > 0 && encoding[0] != "identity" {
		request.Header = request.Header.Clone()
		request.Header.Del("Accept-Encoding")
	}
	switch {
	case s.loaded != nil:
		setBody(request, s.loaded)
	case s.unread == nil:
	case request.GetBody == nil:
		request.Body = &borrowedBody{source: s, attempt: attempt}
	case s.taken.Swap(true):
		request.Body, err = request.GetBody()
	default:
		request.Body = s.unread
	}
	return request, err
}

// setBody does as http.NewRequest does, so that net/http knows the body to be in memory and sends it with the headers.
// A length that was not stated stays so, since HTTP/1 can send trailers only then.
func setBody(request *http.Request, body []byte) {
	request.Body = io.NopCloser(bytes.NewReader(body))
	request.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
}

// CanResend reports whether another attempt may follow one that failed.
func (s *Source) CanResend(unsent bool) bool {
	return s.Repeatable || unsent && (s.Original.GetBody != nil || !s.taken.Load())
}

// CloseUnsent closes a body that no attempt got as far as sending.
func (s *Source) CloseUnsent() {
	if s.unread != nil && !s.taken.Swap(true) {
		s.unread.Close()
	}
}

// borrowedBody is a body that cannot be rewound. It stays open when an attempt gets no connection, for the next to use.
type borrowedBody struct {
	source  *Source
	attempt *Attempt
	closing sync.Once
}

func (b *borrowedBody) Read(p []byte) (int, error) {
	b.source.taken.Store(true)
	return b.source.unread.Read(p)
}

func (b *borrowedBody) Close() (err error) {
	if !b.attempt.unconnected() || b.source.taken.Load() {
		b.source.taken.Store(true)
		b.closing.Do(func() { err = b.source.unread.Close() })
	}
	return err
}

// IsIdempotent reports whether a request's method or headers say that it is safe to send twice.
func IsIdempotent(request *http.Request) bool {
	return request.Method == http.MethodPut || request.Method == http.MethodDelete || isReplayable(request)
}

// isReplayable reports whether net/http sends the request again by itself when a
// reused connection dies. It cannot if the request has a body and no GetBody.
func isReplayable(request *http.Request) bool {
	switch request.Method {
	case "", http.MethodGet, http.MethodHead, http.MethodOptions, http.MethodTrace:
		return true
	}
	return request.Header.Get("Idempotency-Key") != "" || request.Header.Get("X-Idempotency-Key") != ""
}

// ForbidReplay keeps net/http from resending a request, even one with no body.
// It is for HTTP/1, where an empty body in the identity encoding adds nothing on the wire.
func ForbidReplay(request *http.Request) {
	if !isReplayable(request) {
		return
	}
	request.GetBody = nil
	if request.Body == http.NoBody {
		request.Body, request.TransferEncoding = io.NopCloser(bytes.NewReader(nil)), []string{"identity"}
	}
}
