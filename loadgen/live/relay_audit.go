package live

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/facts"
	"github.com/drover/drover/internal/recorder"
	"github.com/drover/drover/loadgen"
	"github.com/drover/drover/mockupstream"
	"github.com/drover/drover/mockupstream/server"
	"github.com/drover/drover/policies"
)

// relayed is what came back from gateways and clients, to compare with what the upstreams saw.
type relayed struct {
	abandoned atomic.Bool  // a gateway was left with a request that it may still be working on
	refused   atomic.Int64 // the 2xx responses that load.success refused

	// Under the engine's lock.
	requests int64
	answers  int64
	unseen   int64 // successes of calls that no upstream had an attempt of

	// The POSTs and PATCHes that a [Client] sent to a plain API, which it may think unsafe to repeat.
	failedPosts  int64
	repeatedPost bool
}

// runMark begins the id of this run, which each relayed attempt carries.
const runMark = "r"

func newRunMark() string { return runMark + strconv.FormatUint(rand.Uint64(), 10) + "." }

// isFromAnotherRun finds what a gateway goes on retrying from an earlier turn, whose calls had the same ids.
func (l *loadCalls) isFromAnotherRun(attempt *server.Attempt) bool {
	marks := attempt.HTTP.Header[marksHeader]
	return len(marks) > 0 && strings.HasPrefix(marks[0], runMark) && !strings.HasPrefix(marks[0], l.run)
}

const noAttempts = "the gateway or client answered %d times, yet the mock saw no attempt from it; " +
	"point it at the upstream's listen address, with a path that the upstream's API serves, and turn its cache off"

const noServiceAttempts = "the service answered %d times, yet the mock saw no attempt from it; check that the load's requests are " +
	"ones that it serves, and that it calls the mock (OPENAI_BASE_URL, ANTHROPIC_BASE_URL, DROVER_URL or a listen address)"

func (e *engine) noAttemptsProblem(answers int64) string {
	if e.own != nil {
		return fmt.Sprintf(noServiceAttempts, answers)
	}
	return fmt.Sprintf(noAttempts, answers)
}

func (l *loadCalls) sawNoneRelayed() bool { return l.indirect == 0 && l.unmatched == 0 }

// route is where a gateway or a client took one call.
type route struct {
	reached, repeated, served bool
	upstream                  int // the one that served it, or else the last that it reached
}

func (s *route) arrivedAt(upstream int) {
	s.reached, s.repeated = true, s.reached
	if !s.served {
		s.upstream = upstream
	}
}

// watchServing makes a plan note which upstream served each call, where a gateway chooses among several.
func (e *engine) watchServing(plan recorder.Plan) recorder.Plan {
	hasGateway := slices.ContainsFunc(e.job.Policy.Client.Targets(""), func(target policies.Target) bool { return Gateway(target) != "" })
	if others := plan.OnAttempt; (hasGateway || e.options.Service != nil) && len(plan.Upstreams) > 1 {
		plan.OnAttempt = func(attempt *recorder.Attempt) {
			if c, ok := e.calls.table.Find(attempt.Call); ok && attempt.Outcome == policies.OK && !c.seen.served {
				c.seen.served, c.seen.upstream = true, attempt.Upstream
			}
			if others != nil {
				others(attempt)
			}
		}
	}
	return plan
}

// noteAnswer stops a run early whose gateway gets its answers elsewhere, perhaps from a provider that charges for them.
func (e *engine) noteAnswer(call *openCall, outcome policies.Outcome) {
	const maxUnseen = 20
	e.mu.Lock()
	e.relayed.answers++
	if outcome == policies.OK && !call.seen.reached {
		e.relayed.unseen++
	}
	answers, elsewhere := e.relayed.answers, e.relayed.unseen >= maxUnseen && e.calls.sawNoneRelayed()
	e.mu.Unlock()
	if elsewhere {
		e.stopFor(e.noAttemptsProblem(answers))
	}
}

// notePost notes how a [Client] ended a request that is not idempotent.
func (e *engine) notePost(call *openCall, outcome policies.Outcome) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.relayed.repeatedPost = e.relayed.repeatedPost || call.seen.repeated
	if call.seen.reached && outcome != policies.OK && outcome != policies.Cancelled {
		e.relayed.failedPosts++
	}
}

const unrepeatedPosts = "the client repeated no POST or PATCH, although %d failed. Many clients, policies.Transport among them, send those to " +
	"a plain API only once. List your real requests in load.targets, or tell the client that they are safe to repeat (SafeToRepeat)."

// upstreamBehind names the upstream that a gateway took a call to, or is "" if it took it to none.
func (e *engine) upstreamBehind(call *openCall) (name string) {
	e.server.With(func(time.Duration, *mockupstream.Model) {
		if call.seen.reached {
			name = e.job.Plan.Upstreams[call.seen.upstream]
		}
	})
	return name
}

// awaitGateway lets the retries arrive that a gateway makes after its caller has left, which are load like any other.
func (e *engine) awaitGateway() {
	const quiet, longest = 500 * time.Millisecond, 10 * time.Second
	if !e.relayed.abandoned.Load() && e.own == nil {
		return
	}
	arrived := func() int64 {
		e.mu.Lock()
		defer e.mu.Unlock()
		_, attempts := e.recorder.Progress()
		return attempts
	}
	for waited := time.Duration(0); waited < longest && e.ctx.Err() == nil; waited += quiet {
		before := arrived()
		time.Sleep(quiet)
		if arrived() == before {
			return
		}
	}
}

// auditRelays keeps a finished run from claiming what the upstreams could not see.
func (e *engine) auditRelays(result *loadgen.Result) {
	if unserved := e.server.Unserved(); len(unserved) > 0 {
		result.Warnings = append(result.Warnings, fmt.Sprintf("the mock could not serve some requests, which are in no figure: %s.", unserved))
	}
	if refused := e.relayed.refused.Load(); refused > 0 {
		result.Warnings = append(result.Warnings, fmt.Sprintf("%d responses had a 2xx status but did not meet load.success; they count as 500.", refused))
	}
	if e.relayed.failedPosts > 0 && !e.relayed.repeatedPost {
		result.Warnings = append(result.Warnings, fmt.Sprintf(unrepeatedPosts, e.relayed.failedPosts))
	}
	if e.own != nil {
		e.auditOwnService(result)
	}
	switch unmatched := e.calls.unmatched; {
	case unmatched > 0:
		lost := facts.Senders | facts.Repeats | facts.Pairing | facts.WhichEarly
		if len(e.job.Plan.Upstreams) > 1 {
			lost |= facts.ServingUpstream
		}
		var unknown facts.Unknown
		unknown.Add(lost, "some attempts could not be matched to calls")
		unknown.Forget(result.Summary, e.job.Plan.Wanted)
		found := fmt.Sprintf("%d attempts could not be matched to a call of this run, as when a gateway drops the header %s or sends requests of its own",
			unmatched, callHeader)
		if slices.ContainsFunc(e.job.Scenario.Upstreams, hasFaultsByCall) {
			result.Problems = append(result.Problems, found+", so faults with first or per did not do as they say; have it pass the header on")
		} else {
			result.Warnings = append(result.Warnings, found+"; they count as attempts, but amplification, repeats and the verdicts are no data.")
		}
	case len(result.Problems) > 0:
	case e.relayed.answers > 0 && e.calls.sawNoneRelayed():
		result.Problems = append(result.Problems, e.noAttemptsProblem(e.relayed.answers))
	case e.relayed.unseen > 0 && (e.own == nil || e.own.correlator.Calls == 0):
		result.Warnings = append(result.Warnings, fmt.Sprintf(
			"%d calls succeeded with no attempt at the mock; a cache or another upstream answered them.", e.relayed.unseen))
	}
}

func hasFaultsByCall(upstream conf.Entry[mockupstream.Config]) bool {
	return slices.ContainsFunc(upstream.Value.Faults, func(fault mockupstream.Fault) bool {
		return fault.First != nil || fault.Per == mockupstream.PerCall || fault.Per == mockupstream.PerClient
	})
}
