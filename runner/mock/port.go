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

	"github.com/drover/drover/mockupstream"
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
	// A port that another socket holds is tried again, and spoils the run only after
	// several tries, since a process that is being started holds them all for a moment.
	reopenEvery  = 50 * time.Millisecond
	mostFailures = 5
)

// port is where one upstream listens. It is shut while a fault lets no connection be made.
type port struct {
	mock     *Mock
	upstream int
	address  *net.TCPAddr
	http     *http.Server
	control  http.Handler

	mu       sync.Mutex
	shutFor  mockupstream.Kind // "" while it is open
	holder   io.Closer         // the listener while it is open, and then whatever keeps others from taking the port
	failures int               // to open or shut it, in a row
	timer    *time.Timer       // for the next time that it may open or shut
}

func (m *Mock) openPort(upstream int, address string) (*port, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, err
	}
	p := &port{mock: m, upstream: upstream, address: listener.Addr().(*net.TCPAddr), holder: listener, control: m.controlRoutes(upstream)}
	p.timer = time.AfterFunc(policies.Forever, p.adjust)
	p.http = &http.Server{
		Handler: p, ConnState: m.countConnection, ErrorLog: log.New(io.Discard, "", 0), MaxHeaderBytes: maxHeaderBytes,
		ReadHeaderTimeout: m.limits.header, ReadTimeout: m.limits.request, IdleTimeout: m.limits.idle,
	}
	return p, nil
}

func (p *port) url() string { return "http://" + reachable(*p.address) }

// reachable names loopback for a port that is open on every interface.
func reachable(address net.TCPAddr) string {
	if address.IP.IsUnspecified() {
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	return address.String()
}

func (p *port) serve() {
	p.mu.Lock()
	p.accept()
	p.mu.Unlock()
	p.adjust()
}

// accept serves the port if it is open.
func (p *port) accept() {
	listener, open := p.holder.(net.Listener)
	if !open {
		return
	}
	listener = server.Watch(listener, func(err error) { p.mock.turnedAway("a connection could not be accepted: " + err.Error()) })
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
	how, lasts := p.mock.session.Load().barrier(p.upstream)
	if how != p.shutFor {
		if err := p.become(how); err != nil {
			lasts = reopenEvery
			if p.failures++; p.failures >= mostFailures {
				p.mock.turnedAway("a port could not be shut or reopened for a fault: " + err.Error())
			}
		}
	}
	p.timer.Reset(lasts)
}

// become shuts the port for a fault, or opens it for "".
func (p *port) become(how mockupstream.Kind) (err error) {
	p.release()
	p.shutFor = mockupstream.Refuse        // as a port is with no socket
	p.http.SetKeepAlivesEnabled(how == "") // turning them off closes the idle connections too
	if how == "" {
		p.holder, err = net.Listen("tcp", p.address.String())
	} else {
		p.holder, err = hold(p.address, how == mockupstream.ConnectHang)
	}
	if err != nil {
		return err
	}
	p.shutFor, p.failures = how, 0
	p.accept()
	return nil
}

func (p *port) release() {
	if p.holder != nil {
		p.holder.Close()
		p.holder = nil
	}
}

func (p *port) close() {
	p.mu.Lock()
	p.timer.Stop()
	p.release()
	p.mu.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), farewell)
	defer cancel()
	// Their only other errors are those of the listener, which is closed already.
	_ = p.http.Shutdown(ctx)
	_ = p.http.Close()
}
