package policies

import (
	"sync"
	"time"

	"github.com/drover/drover/internal/draw"
)

// Request is what a call asks for.
type Request struct {
	Class        string // its traffic class, or ""
	Model        string
	PromptTokens int64
	OutputTokens int64
	Stream       bool
}

// Tokens is what the request counts against a limit on tokens.
func (r Request) Tokens() int64 { return r.PromptTokens + r.OutputTokens }

// Terms are what the layers have set for the attempts under them. A layer that
// changes one puts it back before it returns.
type Terms struct {
	Deadline   time.Duration // a time, or Forever
	Connect    time.Duration // this and the next two are lengths for each attempt, or Forever
	FirstToken time.Duration
	Idle       time.Duration
	HeldBack   bool // a limiter made the attempt wait
}

// Call is one thing that a user wants done, on its way through a policy. It
// belongs to one thread; [Call.Fork] makes a copy for another.
type Call struct {
	ID uint64
	Request
	Terms

	env    Env
	origin *Call       // the call that all forks came from; itself if it is not one
	claim  func() bool // asks the hedges above whether this fork may deliver
	whole  wholeCall   // used on the origin only

	exchange *exchange // on the origin of a [Transport]'s call
}

// wholeCall is what a call shares with its forks.
type wholeCall struct {
	mu           sync.Mutex
	draws        []drawCount
	committed    bool
	firstContent time.Duration
}

type drawCount struct {
	kind draw.Key
	n    uint64
}

// Begin readies c, which may have been used before, as a new call with no timeouts.
func (c *Call) Begin(env Env, id uint64, request Request) {
	c.ID, c.Request = id, request
	c.Terms = Terms{Deadline: Forever, Connect: Forever, FirstToken: Forever, Idle: Forever}
	c.env, c.origin, c.claim = env, c, nil
	c.whole.draws, c.whole.committed = c.whole.draws[:0], false
}

// Env returns the thread that the call is on.
func (c *Call) Env() Env { return c.env }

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
	return c.Wait(nil, now+length)
}

// Random returns a number in (0, 1) that depends only on the seed, the call, the
// layer's kind, and how many numbers layers of that kind have drawn for the call.
// A layer should draw only when it may act, so that an idle one changes no other's draws.
func (c *Call) Random(site *Site) float64 {
	whole := &c.origin.whole
	whole.mu.Lock()
	defer whole.mu.Unlock()
	i := 0
	for i < len(whole.draws) && whole.draws[i].kind != site.draws {
		i++
	}
	if i == len(whole.draws) {
		whole.draws = append(whole.draws, drawCount{kind: site.draws})
	}
	whole.draws[i].n++
	return site.draws.With(c.ID).With(whole.draws[i].n).Uniform()
}

// Fork runs a copy of the call on a new thread, which it returns. When that copy
// is about to deliver its first content, claim says whether it may. The caller
// must not return before run has.
func (c *Call) Fork(claim func() bool, run func(*Call)) Env {
	fork := &Call{ID: c.ID, Request: c.Request, Terms: c.Terms, origin: c.origin, claim: claim}
	if outer := c.claim; outer != nil {
		fork.claim = func() bool { return claim() && outer() }
	}
	return c.env.Spawn(func(env Env) {
		fork.env = env
		run(fork)
	})
}

// Commit is called by an attempt before it delivers its first streamed content.
// If it returns false another attempt came first, and this one ends as [Cancelled].
func (c *Call) Commit() bool {
	if c.claim != nil && !c.claim() {
		return false
	}
	whole := &c.origin.whole
	whole.mu.Lock()
	defer whole.mu.Unlock()
	whole.committed, whole.firstContent = true, c.env.Now()
	return true
}

// FirstContent returns when a call that has ended was committed, if it was.
func (c *Call) FirstContent() (at time.Duration, committed bool) {
	return c.origin.whole.firstContent, c.origin.whole.committed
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
