// Package server acts out the decisions of a mockupstream.Model over real HTTP, on gorilla/mux.
package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/drover/drover/internal/agenda"
	"github.com/drover/drover/internal/alarm"
	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/mockupstream"
	"github.com/drover/drover/policies"
)

// Calls ties attempts to the calls that they belong to. It runs under the server's lock.
type Calls interface {
	// Identify completes an attempt's Origin and History. It may change the rest of its request too.
	Identify(now time.Duration, attempt *Attempt)
}

// Owner is the call that an attempt belongs to. It runs under the server's lock.
type Owner interface {
	// WhyLeft says why the attempt's connection was closed early.
	WhyLeft() policies.Outcome
}

// Config is what a [Server] serves, and to whom it reports.
type Config struct {
	Upstreams conf.Named[mockupstream.Config]
	Seed      uint64
	Calls     Calls
	Observer  mockupstream.Observer
	// Lock guards the model, and so Calls and Observer, which their owner may use under it too.
	Lock *sync.Mutex
	// OnAcceptError, if set, is told when a connection cannot be accepted, as when file descriptors run out.
	OnAcceptError func(error)
	// OnFinish, if set, is told once, under the lock, when an attempt is over for its sender, and how it ended.
	OnFinish func(now time.Duration, attempt *Attempt, outcome policies.Outcome)
	// Bodies, if set, bounds the bytes of the request bodies that are being read.
	Bodies *Budget
}

// Server is the upstreams of one run, each on a port of its own.
type Server struct {
	config    Config
	endpoints []*endpoint
	attempts  sync.Pool
	serving   sync.WaitGroup // the accept loops and the connections

	// Under the lock.
	agenda  agenda.Agenda
	model   *mockupstream.Model
	start   time.Time
	alarm   alarm.Alarm
	alarmAt time.Duration
	closed  bool
}

// endpoint is one upstream's port.
type endpoint struct {
	server   *Server
	index    int
	upstream *mockupstream.Upstream
	format   wireFormat
	handler  http.Handler
	address  string
	http     *http.Server // nil unless Start made it
}

// New returns a server with no ports, for a caller that serves each [Server.Handler] itself.
func New(config Config) *Server {
	s := &Server{config: config, alarmAt: agenda.Never}
	s.attempts.New = func() any { return &Attempt{responded: make(chan struct{}, 1)} }
	s.model = mockupstream.NewModel(config.Upstreams, config.Seed, &s.agenda, config.Observer)
	s.alarm = alarm.Coarse(s.ring)
	for i, upstream := range s.model.Upstreams {
		e := &endpoint{server: s, index: i, upstream: upstream, format: formatOf(upstream.Config.API)}
		e.handler = e.routes()
		s.endpoints = append(s.endpoints, e)
	}
	return s
}

func (s *Server) ring() {
	s.With(func(time.Duration, *mockupstream.Model) { s.alarmAt = agenda.Never })
}

// Handler returns the routes of an upstream. Every call of it must have returned before [Server.Close].
func (s *Server) Handler(upstream int) http.Handler { return s.endpoints[upstream].handler }

// FreePort is where an upstream listens unless it has an address of its own.
const FreePort = "127.0.0.1:0"

// Start listens for each upstream: at its listen address, or on a free port of
// loopback. The caller has checked that those addresses are allowed.
func Start(config Config) (*Server, error) {
	s := New(config)
	fine, err := alarm.Fine(s.ring)
	if err != nil {
		s.Close()
		return nil, err
	}
	s.alarm.Close()
	s.alarm = fine
	for _, e := range s.endpoints {
		listener, err := net.Listen("tcp", cmp.Or(e.upstream.Config.Listen, FreePort))
		if err != nil {
			s.Close()
			return nil, fmt.Errorf("upstream %q: %w", e.upstream.Name, err)
		}
		e.address = listener.Addr().String()
		e.http = &http.Server{Handler: e.handler, ConnState: s.countConnection, ErrorLog: log.New(io.Discard, "", 0)}
		s.serving.Go(func() { _ = e.http.Serve(Watch(listener, config.OnAcceptError)) }) // it ends only when it is closed
	}
	return s, nil
}

func (s *Server) countConnection(_ net.Conn, state http.ConnState) {
	switch state {
	case http.StateNew:
		s.serving.Add(1)
	case http.StateClosed, http.StateHijacked:
		s.serving.Done()
	}
}

// Watch makes a listener report the errors that net/http would retry in silence. report may be nil.
func Watch(listener net.Listener, report func(error)) net.Listener {
	return watchedListener{listener, report}
}

type watchedListener struct {
	net.Listener
	report func(error)
}

func (l watchedListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil && !errors.Is(err, net.ErrClosed) && l.report != nil {
		l.report(err)
	}
	return conn, err
}

// Address returns the host and port of an upstream.
func (s *Server) Address(upstream int) string { return s.endpoints[upstream].address }

// Begin starts the fault timeline. Without it, the first attempt does.
func (s *Server) Begin(start time.Time) {
	s.config.Lock.Lock()
	defer s.config.Lock.Unlock()
	s.start = start
}

// With runs use under the lock, with the model brought up to the present.
func (s *Server) With(use func(now time.Duration, model *mockupstream.Model)) {
	now := s.lock()
	defer s.unlock(now)
	use(now, s.model)
}

// lock catches the model up. What was due happens at its own time, so a late
// timer delays an answer but never costs the upstream any of its capacity.
func (s *Server) lock() (now time.Duration) {
	s.config.Lock.Lock()
	if !s.start.IsZero() && !s.closed {
		now = time.Since(s.start)
		s.agenda.FireThrough(now)
	}
	return now
}

func (s *Server) unlock(now time.Duration) {
	if next := s.agenda.Next(); next < s.alarmAt && !s.closed && !s.start.IsZero() {
		s.alarmAt = next
		s.alarm.Reset(next - now)
	}
	s.config.Lock.Unlock()
}

// farewell is how long connections that their clients have closed get to be read to their end.
const farewell = 200 * time.Millisecond

// Close stops serving. The work that the upstreams still hold counts as if it were served.
func (s *Server) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), farewell)
	defer cancel()
	for _, e := range s.endpoints {
		if e.http != nil && e.http.Shutdown(ctx) != nil {
			_ = e.http.Close() // its only error is the listener's, which is closed already
		}
	}
	s.serving.Wait()
	s.With(func(_ time.Duration, model *mockupstream.Model) {
		s.closed = true
		model.Drain()
	})
	s.alarm.Close()
}
