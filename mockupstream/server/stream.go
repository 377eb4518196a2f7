package server

import (
	"net/http"
	"time"

	"github.com/drover/drover/mockupstream"
)

const keepAliveEvery = 200 * time.Millisecond

// streamer writes the events of one stream, each at the time that the model gave it.
type streamer struct {
	*reply
	timer *time.Timer
}

func (r *reply) stream() {
	r.w.Header().Set("Content-Type", "text/event-stream; charset=utf-8")
	r.w.Header().Set("Cache-Control", "no-cache")
	r.w.WriteHeader(http.StatusOK)
	s := streamer{reply: r, timer: time.NewTimer(time.Hour)}
	defer s.timer.Stop()
	if s.run() {
		r.endpoint.finishStream(r.Attempt)
	} else {
		r.endpoint.leave(r.Attempt)
	}
}

// run is false if the caller left before the end.
func (s *streamer) run() bool {
	dialect, message, stream := s.endpoint.dialect, s.message(), &s.answer.Stream
	s.out = dialect.appendStreamStart(s.out[:0], message)
	at := stream.First
	for chunk := range stream.Chunks {
		if !s.waitUntil(at) {
			return false
		}
		s.out = dialect.appendChunk(s.out, message)
		at += stream.Gap(chunk)
	}
	if !s.waitUntil(stream.Last) {
		return false
	}
	switch s.answer.Symptom {
	case mockupstream.Stall:
		for s.waitUntil(time.Since(s.start) + keepAliveEvery) {
			s.out = dialect.appendKeepAlive(s.out)
		}
		return false
	case mockupstream.StreamError:
		s.out = dialect.appendStreamError(s.out)
	case mockupstream.Truncate:
	default:
		s.out = dialect.appendStreamEnd(s.out, message)
	}
	return s.write()
}

// waitUntil sends what is written only if there is a wait, so that chunks with no gap share a packet.
func (s *streamer) waitUntil(at time.Duration) bool {
	const mostUnsent = 16 << 10
	wait := at - time.Since(s.start)
	if wait <= 0 {
		return len(s.out) < mostUnsent || s.write()
	}
	if !s.write() || !s.flush() {
		return false
	}
	s.timer.Reset(at - time.Since(s.start))
	select {
	case <-s.timer.C:
		return true
	case <-s.r.Context().Done():
		return false
	}
}

func (s *streamer) write() bool {
	_, err := s.w.Write(s.out)
	s.out = s.out[:0]
	return err == nil
}
