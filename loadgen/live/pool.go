package live

import (
	"bufio"
	"context"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// connection carries one attempt at a time, written and read on the calling goroutine.
type connection struct {
	net.Conn
	reader   *bufio.Reader
	out      []byte
	body     []byte
	bounded  bool // it has a deadline
	reusable bool // its last response was read to the end

	pool            *pool
	network         *network
	setDeadlineFunc func(time.Duration)
	unbounded       bool // it is counted as waiting with no deadline
}

// pool is the connections to one upstream.
type pool struct {
	address string
	// unbounded counts the attempts that wait with no deadline.
	unbounded atomic.Int64

	mu     sync.Mutex
	idle   []*connection
	all    map[*connection]struct{}
	closed bool
}

func newPool(address string) *pool { return &pool{address: address, all: map[*connection]struct{}{}} }

// fill makes idle connections. A failure is left for the run itself to meet.
func (p *pool) fill(ctx context.Context, count int) {
	for range count {
		c, err := p.dial(ctx)
		if err != nil {
			return
		}
		p.put(c)
	}
}

// take returns an idle connection, or nil.
func (p *pool) take() *connection {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle) == 0 {
		return nil
	}
	c := p.idle[len(p.idle)-1]
	p.idle = p.idle[:len(p.idle)-1]
	return c
}

func (p *pool) dial(ctx context.Context) (*connection, error) {
	dialer := net.Dialer{KeepAlive: -1}
	conn, err := dialer.DialContext(ctx, "tcp", p.address)
	if err != nil {
		return nil, err
	}
	const readBuffer = 2048
	c := &connection{Conn: conn, reader: bufio.NewReaderSize(conn, readBuffer), pool: p}
	c.setDeadlineFunc = c.setDeadline
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		conn.Close()
		return nil, net.ErrClosed
	}
	p.all[c] = struct{}{}
	return c, nil
}

func (p *pool) put(c *connection) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, c)
}

func (p *pool) discard(c *connection) {
	c.Close()
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.all, c)
}

// close ends every connection, which interrupts those in use.
func (p *pool) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for c := range p.all {
		c.Close()
	}
	p.closed, p.idle = true, nil
	clear(p.all)
}

// setDeadline sets the time of the run by which the next read must end.
func (c *connection) setDeadline(by time.Duration) {
	deadline := c.network.deadline(by)
	if c.bounded || !deadline.IsZero() {
		_ = c.SetDeadline(deadline) // it fails only once closed, which the next read reports
	}
	c.bounded = !deadline.IsZero()
	c.countUnbounded(!c.bounded)
}

func (c *connection) countUnbounded(unbounded bool) {
	switch {
	case unbounded && !c.unbounded:
		c.pool.unbounded.Add(1)
	case !unbounded && c.unbounded:
		c.pool.unbounded.Add(-1)
	}
	c.unbounded = unbounded
}
