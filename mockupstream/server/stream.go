package server

import (
	"net/http"
	"slices"
	"time"

	"github.com/drover/drover/mockupstream"
)

const (
	keepAliveEvery = 200 * time.Millisecond
	maxUnsent      = 16 << 10
)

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
	format, message, stream := s.format, s.newMessage(), &s.response.Stream
	if stream.First == stream.Last { // all its events are written together
		const usualEvent = 256
		s.out = slices.Grow(s.out[:0], int(min(stream.Chunks*usualEvent, maxUnsent)))
	}
	s.out = format.appendStreamStart(s.out[:0], message)
	at := stream.First
	for chunk := range stream.Chunks {
		if !s.waitUntil(at) {
			return false
		}
		s.out = format.appendChunk(s.out, message, chunk)
		at += stream.Gap(chunk)
	}
	if !s.waitUntil(stream.Last) {
		return false
	}
	switch s.response.Kind {
	case mockupstream.Stall:
		for s.waitUntil(time.Since(s.start) + keepAliveEvery) {
			s.out = format.appendKeepAlive(s.out)
		}
		return false
	case mockupstream.StreamError:
		s.out = format.appendStreamError(s.out, message)
	case mockupstream.Truncate:
	default:
		s.out = format.appendStreamEnd(s.out, message)
	}
	return s.send()
}

// waitUntil sends what is written only if there is a wait, so that chunks with no gap share a packet.
func (s *streamer) waitUntil(at time.Duration) bool {
	wait := at - time.Since(s.start)
	if wait <= 0 {
		return len(s.out) < maxUnsent || s.send()
	}
	if !s.send() || !s.flush() {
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

func (s *streamer) send() bool {
	_, err := s.w.Write(s.out)
	s.out = s.out[:0]
	return err == nil
}
