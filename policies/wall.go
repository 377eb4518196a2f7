package policies

import (
	"context"
	"sync"
	"time"
)

// WallEnv is the [Env] of a goroutine on the wall clock. It is cancelled with its context.
type WallEnv struct {
	ctx    context.Context
	cancel context.CancelFunc // nil unless spawned
	start  time.Time

	sawCancel bool // a cancellation ends only one Park

	// Most calls never wait, so they make no channel.
	once  sync.Once
	woken chan struct{}
}

// NewWallEnv returns the calling goroutine's environment, whose time counts from start.
func NewWallEnv(ctx context.Context, start time.Time) *WallEnv {
	return &WallEnv{ctx: ctx, start: start}
}

// Context ends when the environment is cancelled.
func (e *WallEnv) Context() context.Context { return e.ctx }

// Now implements [Env].
func (e *WallEnv) Now() time.Duration { return time.Since(e.start) }

func (e *WallEnv) wakes() chan struct{} {
	e.once.Do(func() { e.woken = make(chan struct{}, 1) })
	return e.woken
}

// Park implements [Env].
func (e *WallEnv) Park(until time.Duration) {
	var elapsed <-chan time.Time
	if until < Forever {
		timer := time.NewTimer(until - e.Now())
		defer timer.Stop()
		elapsed = timer.C
	}
	done := e.ctx.Done()
	if e.sawCancel {
		done = nil
	}
	select {
	case <-elapsed:
	case <-e.wakes():
	case <-done:
		e.sawCancel = true
	}
}

// Wake implements [Env].
func (e *WallEnv) Wake() {
	select {
	case e.wakes() <- struct{}{}:
	default:
	}
}

// Spawn implements [Env]. The new thread's Env is a *WallEnv too.
func (e *WallEnv) Spawn(run func(Env)) Env {
	child := &WallEnv{start: e.start}
	child.ctx, child.cancel = context.WithCancel(e.ctx)
	go func() {
		defer child.cancel()
		run(child)
	}()
	return child
}

// Cancel implements [Env].
func (e *WallEnv) Cancel() {
	if e.cancel != nil {
		e.cancel()
	}
}

// Cancelled implements [Env].
func (e *WallEnv) Cancelled() bool { return e.ctx.Err() != nil }
