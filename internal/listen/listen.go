// Package listen puts mock upstreams on TCP ports, for the live engine and for "drover mock".
// It bounds what clients may take of the process, and shuts a port while a fault lets no connection be made.
package listen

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
	"sync/atomic"
	"time"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/mockupstream"
	"github.com/drover/drover/policies"
)

// freePort is where an upstream listens unless it has an address of its own.
const freePort = "127.0.0.1:0"

// Limits keep slow or numerous clients from exhausting the process. Those left at zero are as in net/http.
type Limits struct {
	Connections           int64 // on all ports together
	HeaderBytes           int
	Header, Request, Idle time.Duration
}

// Config says what is served. The caller has checked that the upstreams' addresses are allowed.
type Config struct {
	Upstreams conf.Named[mockupstream.Config]
	Handler   func(upstream int) http.Handler
	Limits    Limits
	// OnRefused is told when a client meets a failure that is this process's own. cause may be nil.
	OnRefused func(why string, cause error)
	// Fault, if set, returns the fault for which a port is to be shut, or "", and for how long that holds.
	Fault func(upstream int) (kind mockupstream.Kind, lasts time.Duration)
}

// Ports is one port for each upstream. It is safe for concurrent use.
type Ports struct {
	config      Config
	ports       []*port
	connections atomic.Int64
	closed      atomic.Bool
	serving     sync.WaitGroup // the accept loops and the connections
}

// Open binds every port, or none. Connections wait until [Ports.Serve].
func Open(config Config) (*Ports, error) {
	all := &Ports{config: config}
	for i, upstream := range config.Upstreams {
		listener, err := net.Listen("tcp", cmp.Or(upstream.Value.Listen, freePort))
		if err != nil {
			all.Close()
			return nil, fmt.Errorf("upstream %q: %w", upstream.Name, err)
		}
		p, limits := &port{all: all, upstream: i, address: listener.Addr().(*net.TCPAddr), socket: listener}, config.Limits
		p.timer = time.AfterFunc(policies.Forever, p.applyFault)
		var handling context.Context
		handling, p.stopHandlers = context.WithCancel(context.Background())
		p.http = &http.Server{
			BaseContext: func(net.Listener) context.Context { return handling },
			Handler:     config.Handler(i), ConnState: all.countConnection, ErrorLog: log.New(io.Discard, "", 0),
			MaxHeaderBytes: limits.HeaderBytes, ReadHeaderTimeout: limits.Header, ReadTimeout: limits.Request, IdleTimeout: limits.Idle,
		}
		all.ports = append(all.ports, p)
	}
	return all, nil
}

// Serve starts to accept connections, and returns.
func (all *Ports) Serve() {
	for _, p := range all.ports {
		p.mu.Lock()
		p.accept()
		p.mu.Unlock()
	}
	all.ApplyFaults()
}

// Addresses returns the host and port at which this machine reaches each upstream.
func (all *Ports) Addresses() []string {
	return slicex.Map(all.ports, func(p *port) string { return reachable(*p.address) })
}

// reachable names loopback for a port that is open on every interface.
func reachable(address net.TCPAddr) string {
	if address.IP.IsUnspecified() {
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	return address.String()
}

// ApplyFaults asks Config.Fault again, and opens or shuts each port to match. Call it when the faults change.
func (all *Ports) ApplyFaults() {
	for _, p := range all.ports {
		p.applyFault()
	}
}

// Close stops serving, and waits for every connection to end.
func (all *Ports) Close() {
	all.closed.Store(true)
	var closing sync.WaitGroup
	for _, p := range all.ports {
		closing.Go(p.close)
	}
	closing.Wait()
	all.serving.Wait()
}

func (all *Ports) countConnection(conn net.Conn, state http.ConnState) {
	switch state {
	case http.StateNew:
		all.serving.Add(1)
		open, limit := all.connections.Add(1), all.config.Limits.Connections
		if limit > 0 && open > limit {
			all.config.OnRefused(fmt.Sprintf("%d connections were already open", limit), nil)
			conn.Close()
		}
	case http.StateClosed, http.StateHijacked:
		all.connections.Add(-1)
		all.serving.Done()
	}
}

// watchedListener reports the errors that net/http would retry in silence, as when file descriptors run out.
type watchedListener struct {
	net.Listener
	report func(why string, cause error)
}

func (l watchedListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil && !errors.Is(err, net.ErrClosed) {
		l.report("a connection could not be accepted", err)
	}
	return conn, err
}
