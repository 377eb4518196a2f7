package listen

import (
	"context"
	"io"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/drover/drover/mockupstream"
)

const (
	// shutdownGrace is how long the answers that are being written get when a port closes.
	shutdownGrace = 200 * time.Millisecond
	// A process that is being started holds copies of our sockets for a moment,
	// so a port that cannot be bound is tried several times before that is reported.
	rebindEvery = 50 * time.Millisecond
	maxRebinds  = 5
)

// port is where one upstream listens.
type port struct {
	all      *Ports
	upstream int
	address  *net.TCPAddr
	http     *http.Server
	// stopHandlers reaches those that closing a connection does not: one that has not read its body, or has upgraded.
	stopHandlers context.CancelFunc

	mu       sync.Mutex
	shutFor  mockupstream.Kind // "" while it is open
	socket   io.Closer         // the listener, or while it is shut, a socket that reserves the port
	failures int               // to open or shut it, in a row
	timer    *time.Timer       // for the next time that it may open or shut
}

// accept serves the port if it is open.
func (p *port) accept() {
	if listener, ok := p.socket.(net.Listener); ok {
		// Serve ends only when the listener is closed.
		p.all.serving.Go(func() { _ = p.http.Serve(watchedListener{listener, p.all.config.OnRefused}) })
	}
}

// applyFault opens or shuts the port as the faults now say, and sets the timer for their next change.
func (p *port) applyFault() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.all.config.Fault == nil || p.all.closed.Load() {
		return
	}
	kind, lasts := p.all.config.Fault(p.upstream)
	if kind != p.shutFor {
		if err := p.rebind(kind); err != nil {
			lasts = rebindEvery
			p.failures++
			if p.failures >= maxRebinds {
				p.all.config.OnRefused("a port could not be shut or reopened for a fault", err)
			}
		}
	}
	p.timer.Reset(lasts)
}

// rebind shuts the port for a fault, or opens it for "".
func (p *port) rebind(kind mockupstream.Kind) (err error) {
	p.release()
	p.shutFor = mockupstream.Refuse         // a port with no socket refuses connections
	p.http.SetKeepAlivesEnabled(kind == "") // turning them off closes the idle connections too
	if kind == "" {
		p.socket, err = net.Listen("tcp", p.address.String())
	} else {
		p.socket, err = hold(p.address, kind == mockupstream.ConnectHang)
	}
	if err != nil {
		return err
	}
	p.shutFor, p.failures = kind, 0
	p.accept()
	return nil
}

func (p *port) release() {
	if p.socket != nil {
		p.socket.Close()
		p.socket = nil
	}
}

func (p *port) close() {
	p.mu.Lock()
	p.timer.Stop()
	p.release()
	p.mu.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), shutdownGrace)
	defer cancel()
	// Their only other errors are those of the listener, which is closed already.
	_ = p.http.Shutdown(ctx)
	_ = p.http.Close()
	p.stopHandlers()
}
