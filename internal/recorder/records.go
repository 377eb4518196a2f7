package recorder

import (
	"time"

	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/policies"
	"github.com/drover/drover/reports/metrics"
)

// None is the upstream of a call that reached none, and the time of what never happened.
const None = -1

// MaxUpstreams is the most upstreams that a run may have.
const MaxUpstreams = 16

// Origin says which call a record belongs to. Times count from the start of the run.
type Origin struct {
	Call   uint64 // from 0, in the order due
	Client int
	Class  int           // an index into Plan.Classes; 0 if there are none
	Due    time.Duration // when the schedule wanted the call sent

	// Step is the id of the request that a service made for the call, or 0 for the call itself.
	Step uint64
	// Service is an index into Plan.Upstreams: the one that made that request.
	Service int
}

// ID keys the draws for the call itself, or for the request that a service made for it.
func (o *Origin) ID() uint64 {
	if o.Step != 0 {
		return o.Step
	}
	return o.Call
}

// Caller is the service that made the request, or [None] for the client.
func (o *Origin) Caller() int {
	if o.Step != 0 {
		return o.Service
	}
	return None
}

// Call is one thing that a user wanted done.
type Call struct {
	Origin
	Sent         time.Duration // when the harness handed it to the policy
	FirstContent time.Duration // None unless a stream delivered some
	Ended        time.Duration
	Outcome      policies.Outcome
	Upstream     int // an index into Plan.Upstreams: where its last attempt went, or None
}

// Attempt is one request, as the upstream saw it.
type Attempt struct {
	Origin
	Upstream int // an index into Plan.Upstreams
	Replica  int // from 1
	Number   int // from 1, among the attempts at this upstream with the same Origin.ID
	Repeats  int // the earlier attempts with that ID at upstreams that stand for the same one; it may leave out those here
	Arrived  time.Duration
	Held     bool // it was queued, served or left hanging, not answered on arrival
	Faulted  bool // it met an injected fault
	HeldBack bool // the client's limiter had made it wait
	PassedOn bool // it is a service's first try, so if it is a repeat then a hop above has retried
	Early    bool // it came before the Retry-After that its call was given had run out

	// The rest is set when it ends.
	Outcome    policies.Outcome // its answer, or why its caller left first
	Wasted     bool             // it was served to the end after its caller had left
	Overloaded bool             // a queue or a rate limit refused it, or its caller left after it had been queued
	Ended      time.Duration
	Cost       float64 // dollars
	Real       *Real   // nil unless the upstream is a proxy
}

// IsRepeat reports whether the attempt would not have been made had nothing failed or been slow.
func (a *Attempt) IsRepeat() bool { return a.Ordinal() > 1 }

// Ordinal is 1 for a first try, 2 for its first repeat, and so on.
func (a *Attempt) Ordinal() int { return max(a.Number, a.Repeats+1) }

// Level is the attempts a second that an upstream can serve from a time on. Rate is infinite if there is no limit.
type Level struct {
	From time.Duration
	Rate float64
}

// Window is a span of time at one upstream. Until may be policies.Forever.
type Window struct {
	Upstream    int
	From, Until time.Duration
}

// Plan is what a [Recorder] must know before a run.
type Plan struct {
	Upstreams []string
	Classes   []string
	Duration  time.Duration // of the load; 0 if it has none
	Finite    bool          // the load may run out of calls before Duration
	Outages   []Window      // the timed faults, each repeat by itself
	// Capacity has the levels of each upstream, the first at time 0. Left out, no upstream has a limit.
	Capacity [][]Level
	// Disturbed is from the first thing that makes matters worse to the end of the last. It is nil if there is none.
	Disturbed *Window
	// System is nil unless there are steps or replicas. It depends on the policy, so the engine sets it.
	System *System
	// Wanted lists figures that must be made besides those of the whole run, each class and each upstream.
	Wanted []metrics.Ref
	// Detailed asks for the timeline and each breaker's history.
	Detailed bool
	// OnCall and OnAttempt, if set, see each finished record. They must not keep it.
	OnCall    func(*Call)
	OnAttempt func(*Attempt)
}

// UpstreamIndex returns the position of an upstream, ignoring letter case, or [None].
func (p *Plan) UpstreamIndex(name string) int { return slicex.IndexFold(p.Upstreams, name) }
