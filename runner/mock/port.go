package mock

import (
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/drover/drover/mockupstream/server"
	"github.com/drover/drover/policies"
)

// limits keep slow, large or numerous requests from exhausting the mock.
type limits struct {
	connections, heldAttempts, bodyBytes int64
	header, request, idle                time.Duration
}

var usualLimits = limits{
	connections: 10_000, heldAttempts: 100_000, bodyBytes: 128 << 20,
	header: 10 * time.Second, request: 30 * time.Second, idle: 10 * time.Minute,
}

const (
	maxHeaderBytes = 32 << 10
	// farewell is how long the answers that are on their way get when the mock stops.
	farewell = 200 * time.Millisecond
	// reopenEvery is how often a port is tried again after another socket has taken it.
	reopenEvery = 50 * time.Millisecond
)

// port is where one upstream listens. It is shut while a fault refuses every connection.
type port struct {
	mock     *Mock
	upstream int
	address  *net.TCPAddr
	http     *http.Server
	control  http.Handler

	mu       sync.Mutex
	listener net.Listener // nil while it is shut
	release  func()       // ends the port's reservation; nil until it is first shut
	timer    *time.Timer  // for the next time that it may open or shut
}

func (m *Mock) openPort(upstream int, address string) (*port, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, err
	}
	p := &port{mock: m, upstream: upstream, address: listener.Addr().(*net.TCPAddr), listener: listener, control: m.controlRoutes(upstream)}
	p.timer = time.AfterFunc(policies.Forever, p.adjust)
	p.http = &http.Server{
		Handler: p, ConnState: m.countConnection, ErrorLog: log.New(io.Discard, "", 0), MaxHeaderBytes: maxHeaderBytes,
		ReadHeaderTimeout: m.limits.header, ReadTimeout: m.limits.request, IdleTimeout: m.limits.idle,
	}
	return p, nil
}

// url names loopback for a port that is open on every interface.
func (p *port) url() string {
	address := *p.address
	if address.IP.IsUnspecified() {
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	return "http://" + address.String()
}

func (p *port) serve() {
	p.mu.Lock()
	p.accept()
	p.mu.Unlock()
	p.adjust()
}

func (p *port) accept() {
	listener := server.Watch(p.listener, func(err error) { p.mock.turnedAway("a connection could not be accepted: " + err.Error()) })
	p.mock.serving.Go(func() { _ = p.http.Serve(listener) }) // it ends only when the listener is closed
}

func (p *port) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	m := p.mock
	switch path := r.URL.Path; {
	case path == metricsPath || strings.HasPrefix(path, controlPrefix):
		p.control.ServeHTTP(w, r)
	case m.held.Load() >= m.limits.heldAttempts:
		why := fmt.Sprintf("the upstreams already held %d attempts", m.limits.heldAttempts)
		m.turnedAway(why)
		http.Error(w, why, http.StatusServiceUnavailable)
	default:
		m.session.Load().server.Handler(p.upstream).ServeHTTP(w, r)
	}
}

func (m *Mock) countConnection(conn net.Conn, state http.ConnState) {
	switch state {
	case http.StateNew:
		m.serving.Add(1)
		if m.connections.Add(1) > m.limits.connections {
			m.turnedAway(fmt.Sprintf("%d connections were already open", m.limits.connections))
			conn.Close()
		}
	case http.StateClosed, http.StateHijacked:
		m.connections.Add(-1)
		m.serving.Done()
	}
}

// adjust opens or shuts the port as the faults now say, and plans its next look at them.
func (p *port) adjust() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.mock.stopping.Load() {
		return
	}
	shut, lasts := p.mock.session.Load().refuses(p.upstream)
	switch {
	case shut && p.listener != nil:
		p.listener.Close()
		p.listener = nil
		if p.release == nil {
			p.release = reserve(p.address)
		}
		p.http.SetKeepAlivesEnabled(false) // this closes the idle connections too
	case !shut && p.listener == nil:
		listener, err := net.ListenTCP("tcp", p.address)
		if err != nil {
			p.mock.turnedAway("a port could not be opened again after a refuse fault: " + err.Error())
			lasts = reopenEvery
			break
		}
		p.listener = listener
		p.http.SetKeepAlivesEnabled(true)
		p.accept()
	}
	p.timer.Reset(lasts)
}

func (p *port) close() {
	p.mu.Lock()
	p.timer.Stop()
	if p.release != nil {
		p.release()
	}
	if p.listener != nil {
		p.listener.Close()
	}
	p.mu.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), farewell)
	defer cancel()
	// Their only other errors are those of the listener, which is closed already.
	_ = p.http.Shutdown(ctx)
	_ = p.http.Close()
}
