// Package server acts out the decisions of a mockupstream.Model over real HTTP, on gorilla/mux.
package server

import (
	"cmp"
	"net/http"
	"sync"
	"time"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/finetimer"
	"github.com/drover/drover/internal/forward"
	"github.com/drover/drover/internal/timerheap"
	"github.com/drover/drover/mockupstream"
	"github.com/drover/drover/policies"
)

// Calls matches attempts to the calls that they belong to. It runs under the server's lock.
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
	// OnFinish, if set, is told once, under the lock, when an attempt is over for its sender, and how it ended.
	OnFinish func(now time.Duration, attempt *Attempt, outcome policies.Outcome)
	// Bodies, if set, bounds the bytes of the request bodies that are being read.
	Bodies *Budget
	// Forwarding bounds what proxy upstreams send on. Left out, they reach loopback only.
	Forwarding *forward.Limits
	// OnProblem must be set if an upstream is a proxy. It is told, outside the lock, of a failure that is no fault of the real service.
	OnProblem func(problem string)
}

// Server is the upstreams of one run, each with an HTTP handler. Package internal/listen puts them on ports.
type Server struct {
	config    Config
	endpoints []*endpoint
	attempts  sync.Pool
	transport onceOnly // to the real services

	// Under the lock.
	timers   timerheap.Heap
	model    *mockupstream.Model
	start    time.Time
	alarm    finetimer.Timer
	alarmAt  time.Duration
	closed   bool
	received uint64 // attempts
	unserved Unserved
}

// endpoint is one upstream's routes.
type endpoint struct {
	server   *Server
	index    int
	upstream *mockupstream.Upstream
	provider provider
	handler  http.Handler
}

// New returns a server whose fault timeline has not begun.
func New(config Config) *Server {
	config.Forwarding = cmp.Or(config.Forwarding, new(forward.Limits))
	s := &Server{config: config, transport: onceOnly{config.Forwarding.NewTransport()}, unserved: Unserved{}, alarmAt: timerheap.Never}
	s.attempts.New = func() any { return &Attempt{responded: make(chan struct{}, 1)} }
	s.model = mockupstream.NewModel(config.Upstreams, config.Seed, &s.timers, config.Observer)
	s.alarm = finetimer.Coarse(s.onAlarm)
	for i, upstream := range s.model.Upstreams {
		e := &endpoint{server: s, index: i, upstream: upstream, provider: providerOf(upstream.Config.API)}
		if upstream.Config.IsProxy() {
			p := &proxy{endpoint: e, base: upstream.Config.Proxy.URL()}
			e.handler, upstream.Backend = p, p
		} else {
			e.handler = e.routes()
		}
		s.endpoints = append(s.endpoints, e)
	}
	return s
}

// onAlarm catches the model up, which sets the alarm for what is due next.
func (s *Server) onAlarm() {
	s.With(func(time.Duration, *mockupstream.Model) { s.alarmAt = timerheap.Never })
}

// Handler returns the routes of an upstream. Every call of it must have returned before [Server.Close].
func (s *Server) Handler(upstream int) http.Handler { return s.endpoints[upstream] }

// UseFineTimer times answers to well under a millisecond, at the cost of a file descriptor. Call it before serving.
func (s *Server) UseFineTimer() error {
	fine, err := finetimer.Fine(s.onAlarm)
	if err != nil {
		return err
	}
	s.alarm.Close()
	s.alarm = fine
	return nil
}

// Begin starts the fault timeline. Without it, the first attempt does.
func (s *Server) Begin(start time.Time) {
	s.config.Lock.Lock()
	defer s.config.Lock.Unlock()
	s.start = start
}

// Began returns when the fault timeline began, or the zero time. The lock must be held.
func (s *Server) Began() time.Time { return s.start }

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
		s.timers.FireThrough(now)
	}
	return now
}

func (s *Server) unlock(now time.Duration) {
	if next := s.timers.Next(); next < s.alarmAt && !s.closed && !s.start.IsZero() {
		s.alarmAt = next
		s.alarm.Reset(next - now)
	}
	s.config.Lock.Unlock()
}

// Close stops the model. The work that the upstreams still hold counts as if it were served.
func (s *Server) Close() {
	s.With(func(now time.Duration, model *mockupstream.Model) {
		s.closed = true
		model.Drain(now)
	})
	s.transport.CloseIdleConnections()
	s.alarm.Close()
}
