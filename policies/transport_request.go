package policies

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/drover/drover/internal/aiapi"
)

// MaxRequestBody is the longest body that a [Transport] keeps in memory in order
// to send it again. A longer one is repeated only if the request has a GetBody.
const MaxRequestBody = 64 << 20

// outgoing is what a transport knows of the user's request.
type outgoing struct {
	request    *http.Request
	ai         bool
	repeatable bool

	loaded []byte        // the whole body, if it is in memory
	unread io.ReadCloser // or else the body itself
	taken  atomic.Bool   // an attempt has read or closed unread
}

// study decides whether the request may be repeated, keeps its body if so, and says what it asks for.
func (o *outgoing) study(declared func(*http.Request) bool) (Request, error) {
	request := o.request
	class, _ := request.Context().Value(classKey{}).(string)
	asked := Request{Class: class, Stream: isEventStream(request.Header, "Accept")}
	o.repeatable = isIdempotent(request) || declared != nil && declared(request)
	if request.Body == nil || request.Body == http.NoBody {
		return asked, nil
	}
	o.unread = request.Body
	route, isPost := aiapi.Unknown, request.Method == http.MethodPost
	if isPost {
		route = aiapi.ForPath(request.URL.Path)
	}
	// A POST is read even if it has a GetBody, since it may name a model or ask for a stream.
	wanted := route != aiapi.Unknown || o.repeatable && (isPost || request.GetBody == nil)
	if wanted && request.ContentLength <= MaxRequestBody {
		if err := o.load(); err != nil {
			return asked, fmt.Errorf("reading the request's body: %w", err)
		}
	}
	var body aiapi.Request
	if o.loaded != nil && isPost {
		body = route.ReadRequest(o.loaded)
		asked.Model, asked.Stream = body.Model, asked.Stream || body.Stream
		asked.PromptTokens, asked.OutputTokens = body.PromptTokens, body.MaxTokens
	}
	o.ai = route.Owns(body)
	o.repeatable = (o.repeatable || o.ai) && (o.loaded != nil || request.GetBody != nil)
	return asked, nil
}

func isIdempotent(request *http.Request) bool {
	switch request.Method {
	case "", http.MethodGet, http.MethodHead, http.MethodOptions, http.MethodTrace, http.MethodPut, http.MethodDelete:
		return true
	}
	return request.Header.Get("Idempotency-Key") != "" || request.Header.Get("X-Idempotency-Key") != ""
}

func (o *outgoing) load() error {
	body, ctx := o.unread, o.request.Context()
	if o.request.GetBody == nil {
		// It may be a pipe whose writer has stalled.
		defer context.AfterFunc(ctx, func() { body.Close() })()
	}
	read, more, err := readUpTo(bufferFor(o.request.ContentLength), body, MaxRequestBody)
	switch length := o.request.ContentLength; {
	case ctx.Err() != nil:
		return ctx.Err()
	case err != nil:
		return err
	case more:
		o.unread = readCloser{io.MultiReader(bytes.NewReader(read), body), body}
	case length > 0 && length != int64(len(read)):
		return fmt.Errorf("it has %d bytes, but ContentLength is %d", len(read), length)
	default:
		o.loaded, o.unread = read, nil
		body.Close()
	}
	return nil
}

type readCloser struct {
	io.Reader
	io.Closer
}

// attach gives request, a copy of the user's, its body for one attempt. A model replaces the one in it.
func (o *outgoing) attach(request *http.Request, model string, a *attempt) (err error) {
	switch {
	case o.loaded != nil:
		body := o.loaded
		if model != "" && (o.ai || gjson.GetBytes(body, "model").Exists()) {
			if body, err = sjson.SetBytes(body, "model", model); err != nil {
				return err
			}
		}
		// The way NewRequest does it, which net/http knows to be in memory and sends along with the headers.
		request.Body, request.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
		request.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
		if len(body) == 0 {
			request.Body = http.NoBody
		}
	case o.unread == nil:
	case request.GetBody == nil:
		request.Body = &lentBody{owner: o, attempt: a}
	case o.taken.Swap(true):
		request.Body, err = request.GetBody()
	default:
		request.Body = o.unread
	}
	// net/http would use it to send these again, unseen by the layers, when a reused connection dies.
	if isIdempotent(request) {
		request.GetBody = nil
	}
	return err
}

// canResend reports whether another attempt may follow one that failed.
func (o *outgoing) canResend(failed Result) bool {
	return o.repeatable || failed.Unsent && (o.request.GetBody != nil || !o.taken.Load())
}

// closeUnsent closes a body that no attempt got as far as sending.
func (o *outgoing) closeUnsent() {
	if o.unread != nil && !o.taken.Swap(true) {
		o.unread.Close()
	}
}

// lentBody is a body that cannot be rewound. It stays open when an attempt gets no connection, for the next to use.
type lentBody struct {
	owner   *outgoing
	attempt *attempt
	closing sync.Once
}

func (b *lentBody) Read(p []byte) (int, error) {
	b.owner.taken.Store(true)
	return b.owner.unread.Read(p)
}

func (b *lentBody) Close() (err error) {
	if !b.attempt.unconnected() || b.owner.taken.Load() {
		b.owner.taken.Store(true)
		b.closing.Do(func() { err = b.owner.unread.Close() })
	}
	return err
}

// askPlain leaves compression to net/http, which undoes it, where the answer has to be read to be judged.
func askPlain(request *http.Request) {
	if asked := request.Header.Get("Accept-Encoding"); asked != "" && !strings.EqualFold(asked, "identity") {
		request.Header = request.Header.Clone()
		request.Header.Del("Accept-Encoding")
	}
}
