package policies

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/drover/drover/internal/draw"
)

// Request is what a call asks for.
type Request struct {
	Class        string // its traffic class, or ""
	Model        string
	PromptTokens int64
	OutputTokens int64 // the length of the response, or 0 if only the upstream knows it
	MaxTokens    int64 // the most output that the request allows, or 0 if it does not say
	Stream       bool
}

// Tokens is what the request is known to count against a limit on tokens: its prompt, and its MaxTokens or else its OutputTokens.
func (r Request) Tokens() int64 { return r.PromptTokens + cmp.Or(r.MaxTokens, r.OutputTokens) }

// UnknownOutput reports whether the request uses tokens, and only its answer will show how many of them are output.
func (r Request) UnknownOutput() bool {
	return r.MaxTokens == 0 && r.OutputTokens == 0 && r.PromptTokens > 0
}

// Deadlines are the timeouts that the layers above have set for an attempt.
// [Forever] is no timeout.
type Deadlines struct {
	Deadline   time.Duration // the time by which the call must end
	Connect    time.Duration // how long each attempt may wait for a connection
	FirstToken time.Duration // how long each attempt may wait for its first content
	Idle       time.Duration // the longest gap between two pieces of streamed content
}

// Call is one thing that a user wants done, on its way through a policy. A layer
// that changes one of its fields puts the old value back before it returns.
// A call belongs to one thread; [Call.Fork] makes a copy for another.
type Call struct {
	ID uint64
	Request
	Deadlines
	// HeldBack is true if a limiter made the attempt wait.
	HeldBack bool
	// SendOnce is true if the request is not safe to repeat, so that two attempts must never overlap.
	SendOnce bool
	// Repeats is, while an attempt is sent to a member that a [Balance] lists, how many the call
	// has already made at any of those members. It is 0 for other attempts.
	Repeats int
	// Driver belongs to whatever began the call, which finds its own state there when it makes an attempt.
	Driver any

	env    Env
	shared *callState  // &own, or that of the call which this one was forked from
	claim  func() bool // asks the hedges above whether this fork may deliver content
	visit  *visit      // at the nearest balance above
	own    callState
}

// callState is what a call shares with its forks.
type callState struct {
	attempts atomic.Int64

	mu           sync.Mutex
	draws        []drawCount
	slots        []slot
	delivered    bool
	firstContent time.Duration
}

type drawCount struct {
	kind draw.Key
	n    uint64
}

// slot is what one layer remembers about one call.
type slot struct {
	site  draw.Key
	value any
}

// Begin readies c, which may have been used before, as a new call with no timeouts.
func (c *Call) Begin(env Env, id uint64, request Request) {
	c.ID, c.Request = id, request
	c.Deadlines = Deadlines{Deadline: Forever, Connect: Forever, FirstToken: Forever, Idle: Forever}
	c.HeldBack, c.SendOnce, c.Repeats, c.Driver = false, false, 0, nil
	c.env, c.shared, c.claim, c.visit = env, &c.own, nil, nil
	clear(c.own.slots)
	c.own.draws, c.own.slots, c.own.delivered = c.own.draws[:0], c.own.slots[:0], false
	c.own.attempts.Store(0)
}

// CallState returns what the layer at site remembers about this call, which is
// at first a zero T. It lasts through the call's retries. Forks of the call get
// the same value, so under a hedge T needs a lock of its own.
func CallState[T any](call *Call, site *Site) *T { return callSlot[T](call, site.key()) }

func callSlot[T any](call *Call, key draw.Key) *T {
	shared := call.shared
	shared.mu.Lock()
	defer shared.mu.Unlock()
	for _, slot := range shared.slots {
		if value, ok := slot.value.(*T); ok && slot.site == key {
			return value
		}
	}
	value := new(T)
	shared.slots = append(shared.slots, slot{key, value})
	return value
}

// StartAttempt counts an attempt and returns its number, from 1. The handler that sends the attempt calls it.
func (c *Call) StartAttempt() int { return int(c.shared.attempts.Add(1)) }

// Attempts returns how many attempts the call and its forks have started.
func (c *Call) Attempts() int { return int(c.shared.attempts.Load()) }

// Context ends when the call is cancelled. It is for I/O on the wall clock; a layer uses [Call.Wait].
func (c *Call) Context() context.Context { return c.env.Context() }

// Cancelled reports whether the caller has left, or this fork has lost a hedge.
func (c *Call) Cancelled() bool { return c.env.Cancelled() }

// IsFork reports whether [Call.Fork] made this call.
func (c *Call) IsFork() bool { return c.shared != &c.own }

// Now returns the time.
func (c *Call) Now() time.Duration { return c.env.Now() }

// NewSignal returns a signal for this call to wait on.
func (c *Call) NewSignal() *Signal { return &Signal{waiter: c.env} }

// Wait blocks until the signal fires, the time comes, the deadline passes or
// the call is cancelled. signal may be nil. Hold no lock across it.
func (c *Call) Wait(signal *Signal, until time.Duration) WaitEnd {
	for {
		switch now := c.env.Now(); {
		case c.env.Cancelled():
			return WaitCancelled
		case now >= c.Deadline:
			return WaitDeadline
		case signal.Fired():
			return WaitSignalled
		case now >= until:
			return WaitElapsed
		}
		c.env.Park(min(until, c.Deadline))
	}
}

// Sleep is [Call.Wait] for a length of time. Even a sleep of 0 lets other calls run.
func (c *Call) Sleep(length time.Duration) WaitEnd {
	now := c.env.Now()
	if length <= 0 {
		c.env.Park(now)
	}
	return c.Wait(nil, now+min(length, Forever))
}

// Random returns a number in (0, 1) that depends only on the seed, the call, the
// layer's kind, and how many numbers layers of that kind have drawn for the call.
// A layer should draw only when it may act, so that an idle one changes no other's draws.
func (c *Call) Random(site *Site) float64 {
	shared := c.shared
	shared.mu.Lock()
	defer shared.mu.Unlock()
	i := 0
	for i < len(shared.draws) && shared.draws[i].kind != site.draws {
		i++
	}
	if i == len(shared.draws) {
		shared.draws = append(shared.draws, drawCount{kind: site.draws})
	}
	shared.draws[i].n++
	return site.draws.With(c.ID).With(shared.draws[i].n).Uniform()
}

// Fork runs a copy of the call on a new thread, which it returns. When that copy
// is about to deliver its first content, claim says whether it may. The caller
// must not return before run has.
func (c *Call) Fork(claim func() bool, run func(*Call)) Env {
	fork := &Call{
		ID: c.ID, Request: c.Request, Deadlines: c.Deadlines, HeldBack: c.HeldBack, SendOnce: c.SendOnce,
		Driver: c.Driver, shared: c.shared, claim: claim, visit: c.visit,
	}
	if outer := c.claim; outer != nil {
		fork.claim = func() bool { return claim() && outer() }
	}
	return c.env.Spawn(func(env Env) {
		fork.env = env
		run(fork)
	})
}

// Commit ties the call to one attempt, which is about to deliver its first streamed content.
//
// Content that the user has seen cannot be taken back, so only one attempt of a
// call may ever deliver any. Each hedge above is asked in turn, from the innermost:
// the first fork to ask wins it, and the hedge cancels the others. If Commit returns
// false, another attempt won and this one ends as [Cancelled]. If it returns true,
// the attempt's result is Committed however it ends, which stops retries and fallbacks.
func (c *Call) Commit() bool {
	if c.claim != nil && !c.claim() {
		return false
	}
	shared := c.shared
	shared.mu.Lock()
	defer shared.mu.Unlock()
	shared.delivered, shared.firstContent = true, c.env.Now()
	return true
}

// FirstContent returns when the call delivered its first streamed content, if it has.
func (c *Call) FirstContent() (at time.Duration, delivered bool) {
	c.shared.mu.Lock()
	defer c.shared.mu.Unlock()
	return c.shared.firstContent, c.shared.delivered
}

// Over reports whether it is too late to start an attempt, and how the call then ends.
func (c *Call) Over() (Outcome, bool) {
	if c.env.Cancelled() {
		return Cancelled, true
	}
	return TimedOut, c.Deadline < Forever && c.env.Now() >= c.Deadline
}

// ConnectBy is when an attempt that began at the given time gives up on a connection.
func (c *Call) ConnectBy(began time.Duration) time.Duration {
	return min(c.FirstContentBy(began), began+c.Connect)
}

// FirstContentBy is when such an attempt gives up on its first content, which
// for an unstreamed answer is all of it. Idle stands in for a missing FirstToken.
func (c *Call) FirstContentBy(began time.Duration) time.Duration {
	if c.Stream && c.FirstToken == Forever {
		return c.NextContentBy(began)
	}
	return min(c.Deadline, began+c.FirstToken)
}

// NextContentBy is when a stream whose last content came at the given time is given up.
func (c *Call) NextContentBy(last time.Duration) time.Duration { return min(c.Deadline, last+c.Idle) }
