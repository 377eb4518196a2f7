package policies

import (
	"cmp"
	"time"

	"github.com/drover/drover/internal/conf"
)

// Breaker refuses calls for a while after too many have failed, then lets a few
// through as probes. Start from [NewBreaker].
type Breaker struct {
	// FailureThreshold opens it after this many failures in a row. Left out, it is 5, or unused if failure_rate is set.
	FailureThreshold *int `json:"failure_threshold,omitempty"`
	// FailureRate opens it when at least this share of the window has failed.
	FailureRate *Share `json:"failure_rate,omitempty"`
	// Window is the duration or the number of calls that failure_rate is taken over. Left out, it is 100 calls.
	Window *Window `json:"window,omitempty"`
	// MinCalls is the fewest results that failure_rate is judged on. Left out, it is 10, or all of a smaller window.
	MinCalls *int `json:"min_calls,omitempty"`
	// SlowCall counts a success that took this long, or a stream that took this long to begin, as a failure.
	SlowCall *Duration `json:"slow_call,omitempty"`
	// OpenFor is how long it refuses calls before it lets probes through.
	OpenFor Duration `json:"open_for"`
	// OpenJitter varies open_for: none, full, equal, a share such as 30%, or a range such as 100%..200%.
	OpenJitter Jitter `json:"open_jitter"`
	// HalfOpenMaxCalls is the most probes at once.
	HalfOpenMaxCalls int `json:"half_open_max_calls"`
	// SuccessThreshold is the successful probes that close it.
	SuccessThreshold int `json:"success_threshold"`
	// ReopenThreshold is the failed probes that open it again.
	ReopenThreshold int `json:"reopen_threshold"`
	// FailOn lists what counts as a failure. Other failures count as nothing.
	FailOn Matches `json:"fail_on"`
	// Shared gives the whole fleet one breaker.
	Shared bool `json:"shared,omitempty"`
}

// NewBreaker returns the defaults: open for 30s after 5 failures in a row, and closed by 3 successes.
func NewBreaker() *Breaker {
	return &Breaker{
		OpenFor: Duration(30 * time.Second), OpenJitter: NoJitter,
		HalfOpenMaxCalls: 3, SuccessThreshold: 3, ReopenThreshold: 1, FailOn: Transient(),
	}
}

// Kind implements [Layer].
func (*Breaker) Kind() string { return "breaker" }

// filled implements filler.
func (b *Breaker) filled() Layer {
	full := *b
	if b.FailureRate == nil {
		full.FailureThreshold = new(b.threshold())
	} else {
		full.Window, full.MinCalls = new(b.window()), new(b.minCalls())
	}
	return &full
}

// threshold is the failures in a row that open it, or 0 if only the rate does.
func (b *Breaker) threshold() int {
	if b.FailureRate != nil {
		return valueOr(b.FailureThreshold, 0)
	}
	return valueOr(b.FailureThreshold, 5)
}

func (b *Breaker) window() Window { return valueOr(b.Window, Window{Calls: 100}) }

func (b *Breaker) minCalls() int { return valueOr(b.MinCalls, min(10, cmp.Or(b.window().Calls, 10))) }

// Validate checks the settings.
func (b *Breaker) Validate() error {
	switch {
	case b.FailureRate == nil && b.Window != nil:
		return conf.Problem("window", "needs a failure_rate beside it")
	case b.FailureRate == nil && b.MinCalls != nil:
		return conf.Problem("min_calls", "needs a failure_rate beside it")
	case b.FailureRate != nil && !(*b.FailureRate > 0 && *b.FailureRate <= 1):
		return conf.Problem("failure_rate", "must be above 0%% and at most 100%%")
	case b.OpenFor <= 0:
		return conf.Problem("open_for", "must be above 0")
	case b.SlowCall != nil && *b.SlowCall <= 0:
		return conf.Problem("slow_call", "must be above 0; remove it to count no call as slow")
	case b.OpenJitter.Curve != Scaled:
		return conf.Problem("open_jitter", "that kind is for retries; write a share such as 30%%")
	case len(b.FailOn) == 0:
		return conf.Problem("fail_on", "lists no failure; remove it for the usual ones")
	}
	if b.Window != nil {
		if err := b.Window.check(); err != nil {
			return err
		}
	}
	return cmp.Or(
		atLeastIfSet("failure_threshold", b.FailureThreshold, 1),
		atLeastIfSet("min_calls", b.MinCalls, 1),
		b.OpenJitter.check("open_jitter"),
		conf.AtLeast("half_open_max_calls", b.HalfOpenMaxCalls, 1),
		conf.AtLeast("success_threshold", b.SuccessThreshold, 1),
		conf.AtLeast("reopen_threshold", b.ReopenThreshold, 1),
	)
}

// Build implements [Layer].
func (b *Breaker) Build(site *Site) Handler {
	state := State(site, b.Shared, func() *circuit {
		site.Emit(Event{Kind: BreakerAdded, State: Closed})
		return newCircuit(b)
	})
	return &breakerHandler{Breaker: b, circuit: state, site: site, next: site.Next(), probeTimeout: probeTimeout(site, bounded(b.OpenFor))}
}

// probeTimeout is how long a probe with no deadline may hold its slot. Without
// a limit, probes that hang would keep the breaker half open for good.
func probeTimeout(site *Site, openFor time.Duration) time.Duration {
	const least = 10 * time.Second
	for under := site.node.next; under != nil; under = under.next {
		if timeout, ok := under.Layer.(*Timeout); ok && timeout.Total != nil {
			return Forever
		}
	}
	return max(least, openFor)
}

type breakerHandler struct {
	*Breaker
	*circuit
	site         *Site
	next         Handler
	probeTimeout time.Duration
}

// verdict is what a result says about the upstream.
type verdict uint8

const (
	noVerdict verdict = iota
	healthy
	failing
)

// Do takes no lock and reads no clock while a breaker that counts failures in a row sees none.
func (b *breakerHandler) Do(call *Call) Result {
	if generation, closed := b.closedIn(); closed {
		return b.pass(call, generation)
	}
	permit, change := b.admit(call, b.probeTimeout)
	if permit.state == HalfOpen {
		defer b.release(permit)
	}
	b.emit(call, change)
	if permit.state == Open {
		return b.site.Refuse(call, BreakerOpen)
	}
	return b.pass(call, permit.generation)
}

func (b *breakerHandler) pass(call *Call, generation uint64) Result {
	var began time.Duration
	if b.SlowCall != nil {
		began = call.Now()
	}
	result := b.next.Do(call)
	verdict := b.judge(call, began, result)
	if verdict == failing || verdict == healthy && !b.isIdle() {
		b.emit(call, b.record(call, b.site, generation, verdict == failing))
	}
	return result
}

func (b *breakerHandler) judge(call *Call, began time.Duration, result Result) verdict {
	switch {
	case result.Outcome == OK && b.SlowCall != nil && answeredAt(call)-began >= b.SlowCall.Std():
		return failing
	case result.Outcome == OK:
		return healthy
	case b.FailOn.Has(result):
		return failing
	}
	return noVerdict
}

// answeredAt goes by a stream's first content, since a long answer is not a slow one.
func answeredAt(call *Call) time.Duration {
	if at, ok := call.FirstContent(); ok {
		return at
	}
	return call.Now()
}

func (b *breakerHandler) emit(call *Call, change *Event) {
	if change != nil {
		b.site.EmitFor(call, *change)
	}
}
