package clients

import (
	"context"
	"net"
	"net/http"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/drover/drover/internal/recorder"
	"github.com/drover/drover/mockupstream"
	"github.com/drover/drover/mockupstream/server"
	"github.com/drover/drover/scenarios"
)

// virtualMock is the mock's own HTTP server, reached by pipes, so that Go clients can run in virtual time.
// Its calls come one at a time.
type virtualMock struct {
	server *server.Server
	pipes  chan net.Conn

	lock     sync.Mutex
	number   uint64
	history  *mockupstream.History
	attempts []recorder.Attempt
}

func (v *virtualMock) Identify(_ time.Duration, attempt *server.Attempt) {
	attempt.Call, attempt.History = v.number, v.history
}

func (*virtualMock) AttemptArrived(*recorder.Attempt)     {}
func (*virtualMock) QueueChanged(int, time.Duration, int) {}
func (v *virtualMock) AttemptEnded(a *recorder.Attempt)   { v.attempts = append(v.attempts, *a) }

func (v *virtualMock) Accept() (net.Conn, error) {
	if conn, open := <-v.pipes; open {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (v *virtualMock) Close() error { close(v.pipes); return nil }
func (*virtualMock) Addr() net.Addr { return &net.TCPAddr{} }

func (v *virtualMock) dial(context.Context, string, string) (conn net.Conn, err error) {
	v.server.With(func(now time.Duration, model *mockupstream.Model) {
		if how, _ := model.Upstreams[0].Unreachable(now); how == mockupstream.Refuse {
			v.attempts = append(v.attempts, recorder.Attempt{Origin: recorder.Origin{Call: v.number}, Arrived: now, Ended: now})
			err = &net.OpError{Op: "dial", Net: "tcp", Err: syscall.ECONNREFUSED}
		}
	})
	if err == nil {
		var served net.Conn
		conn, served = net.Pipe()
		v.pipes <- served
	}
	return conn, err
}

// inVirtualTime makes a job's calls, and returns the attempts as the upstream saw them.
// It replaces http.DefaultTransport meanwhile, so no other test may be running.
func (call goClient) inVirtualTime(t *testing.T, scenario *scenarios.Scenario, j job) (attempts []recorder.Attempt) {
	defer func(usual http.RoundTripper) { http.DefaultTransport = usual }(http.DefaultTransport)
	synctest.Test(t, func(t *testing.T) {
		v := &virtualMock{pipes: make(chan net.Conn)}
		v.server = server.New(server.Config{Upstreams: scenario.Upstreams, Calls: v, Observer: v, Lock: &v.lock})
		v.server.Begin(time.Now())
		listening := &http.Server{Handler: v.server.Handler(0)}
		go func() { assert.ErrorIs(t, listening.Serve(v), http.ErrServerClosed) }()
		http.DefaultTransport = &http.Transport{DialContext: v.dial}
		for number := range j.Calls {
			v.server.With(func(time.Duration, *mockupstream.Model) {
				v.number, v.history = uint64(number), new(mockupstream.History)
			})
			call(t.Context(), j, number)
			synctest.Wait()
		}
		assert.NoError(t, listening.Close())
		synctest.Wait()
		v.server.Close()
		attempts = v.attempts
	})
	return attempts
}
