package server

import (
	"cmp"
	"errors"
	"io"
	"maps"
	"net/http"
	"strconv"
	"time"

	"github.com/drover/drover/internal/aiapi"
	"github.com/drover/drover/internal/httpjudge"
	"github.com/drover/drover/internal/recorder"
	"github.com/drover/drover/internal/sse"
	"github.com/drover/drover/mockupstream"
	"github.com/drover/drover/policies"
)

// breakResponse writes a real success as the attempt's fault breaks it. api is nil if the body is in no known format.
func (x *exchange) breakResponse(response *http.Response, api *aiapi.API) {
	maps.Copy(x.w.Header(), response.Header)
	x.w.Header().Del("Content-Length")
	if x.api == aiapi.Unknown && response.ContentLength < 0 {
		api = nil // even what is declared as JSON may never end, as with a watch in etcd
	}
	isEvents := httpjudge.IsReadableStream(response)
	isStream := isEvents || response.ContentLength < 0 && api == nil
	switch kind := x.response.Kind; {
	case isStream && kind != mockupstream.ErrorBody && kind != mockupstream.Malformed:
		x.cutStream(response, api, isEvents)
	case isStream || response.StatusCode == http.StatusSwitchingProtocols:
		x.breakWhole(response, nil)
	default:
		result := httpjudge.Read(&x.clock, response, httpjudge.Options{Deadline: httpjudge.Forever, API: api, Keep: true})
		if result.Outcome == httpjudge.OK {
			x.breakWhole(response, result.Kept)
			return
		}
		x.end(result)
		x.w.WriteHeader(response.StatusCode)
		x.pass(result.Kept)
		if result.Err != nil {
			x.hangUp(false)
		}
	}
}

// breakWhole writes a broken response in place of one with the given body.
func (x *exchange) breakWhole(response *http.Response, body []byte) {
	x.endBroken(response, policies.OK)
	half := body[:len(body)/2]
	switch x.response.Kind {
	case mockupstream.Stall:
		<-x.r.Context().Done()
		x.endpoint.leave(x.Attempt)
	case mockupstream.Truncate:
		x.w.Header().Set("Content-Length", strconv.Itoa(max(1, len(body))))
		x.pass(half)
		x.hangUp(false)
	case mockupstream.Malformed:
		if len(half) == 0 || aiapi.Valid(half) {
			half = []byte("{")
		}
		writeJSON(x.w, http.StatusOK, half)
	default:
		writeJSON(x.w, http.StatusOK, x.appendError(nil, serverError))
	}
}

// cutStream passes on a stream's first chunks, and then breaks it.
func (x *exchange) cutStream(response *http.Response, api *aiapi.API, isEvents bool) {
	x.w.WriteHeader(response.StatusCode)
	x.flush()
	var result httpjudge.Result
	if isEvents {
		result = x.passEvents(response.Body, api)
	} else {
		result = x.passPieces(response.Body)
	}
	if result.Outcome != httpjudge.OK {
		x.end(result)
		if result.Err != nil {
			x.hangUp(false)
		}
		return
	}
	kind, outcome := x.response.Kind, policies.OK
	if kind == mockupstream.StreamError && api == nil {
		outcome = policies.Network // its caller knows of no error event, and sees only the broken connection
	}
	x.endBroken(response, outcome)
	switch {
	case kind == mockupstream.Stall:
		x.stall(isEvents)
		return
	case kind == mockupstream.StreamError && isEvents:
		x.pass(x.format.appendStreamError(nil, x.newMessage()))
	}
	// A stream of no known format has no end marker to miss, so only a broken connection shows that it was cut.
	if api == nil {
		x.hangUp(false)
	}
}

// passEvents stops before the first chunk of content that the fault does not allow, or before the
// stream would be complete. Its result is OK unless the real stream fails first, or the caller leaves.
func (x *exchange) passEvents(body io.Reader, api *aiapi.API) httpjudge.Result {
	var frames sse.Reader
	frames.Reset(body)
	for {
		frame, err := frames.Next()
		if errors.Is(err, io.EOF) && api == nil {
			return httpjudge.Result{}
		} else if err != nil {
			return httpjudge.Failure(&x.clock, err)
		}
		kind := httpjudge.KindOf(frame, api)
		if kind == aiapi.End || api != nil && api.Finished(frame.Data) || kind == aiapi.Content && x.clock.chunks == x.work.Fault.After {
			return httpjudge.Result{}
		}
		x.pass(frame.Raw)
		switch kind {
		case aiapi.Content:
			x.clock.count(x.clock.Now())
			if x.clock.chunks == x.work.Fault.After {
				return httpjudge.Result{}
			}
		case aiapi.Failure, aiapi.Malformed:
			outcome, _ := httpjudge.OutcomeOfKind(kind, frame.Data)
			return httpjudge.Result{Outcome: outcome}
		}
	}
}

// passPieces is passEvents for a stream that has no events, in which each piece that arrives is a chunk.
func (x *exchange) passPieces(body io.Reader) httpjudge.Result {
	buffer := make([]byte, copyBufferSize)
	for range x.work.Fault.After {
		n, err := body.Read(buffer)
		x.pass(buffer[:n])
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return httpjudge.Failure(&x.clock, err)
		}
	}
	return httpjudge.Result{}
}

// pass ignores a failure to write, since the caller's leaving also ends the reading of the real response.
func (x *exchange) pass(piece []byte) {
	_, _ = x.w.Write(piece)
	x.flush()
}

// endBroken lets go of the real response, and with an outcome of OK leaves the attempt's outcome to its fault.
func (x *exchange) endBroken(response *http.Response, outcome policies.Outcome) {
	x.ended = true
	response.Body.Close()
	x.endpoint.server.With(func(now time.Duration, _ *mockupstream.Model) {
		x.work.Real.Forwarding = recorder.Broken
		x.noteOutput(aiapi.Usage{})
		x.work.Finish(now, outcome)
		if x.response.Kind != mockupstream.Stall {
			x.finish(now, cmp.Or(outcome, x.response.Outcome))
		}
	})
}

// stall keeps a stream open until its caller leaves.
func (x *exchange) stall(isEvents bool) {
	ticker := time.NewTicker(keepAliveEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			if isEvents {
				x.pass(x.format.appendKeepAlive(nil))
			}
		case <-x.r.Context().Done():
			x.endpoint.leave(x.Attempt)
			return
		}
	}
}
