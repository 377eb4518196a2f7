package policies

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

const (
	ms  = time.Millisecond
	sec = time.Second
)

// server plays the upstreams. n counts the attempts that it has had, from 0.
type server func(call *Call, target Target, n int) Result

// reply is an answer that takes some time.
type reply struct {
	Result
	takes time.Duration
}

func after(takes time.Duration, outcome Outcome) reply { return reply{Result{Outcome: outcome}, takes} }

func atOnce(outcome Outcome) reply { return after(0, outcome) }

func hinting(outcome Outcome, hint time.Duration) reply {
	return reply{Result: Result{Outcome: outcome, HasHint: true, Hint: hint}}
}

var hanging = after(Forever, OK)

func (r reply) give(call *Call) Result {
	switch call.Wait(nil, min(Forever, call.Now()+r.takes)) {
	case WaitCancelled:
		return Result{Outcome: Cancelled}
	case WaitDeadline:
		return Result{Outcome: TimedOut}
	default:
		return r.Result
	}
}

// inTurn gives the replies in order, and the last one from then on.
func inTurn(replies ...reply) server {
	return func(call *Call, _ Target, n int) Result { return replies[min(n, len(replies)-1)].give(call) }
}

func byUpstream(replies map[string]reply) server {
	return func(call *Call, target Target, _ int) Result { return replies[target.Upstream].give(call) }
}

// arrival is an attempt as the server saw it.
type arrival struct {
	Target
	Request
	Deadlines
	HeldBack bool
	call     uint64
	at       time.Duration
}

// ending is how and when a call ended.
type ending struct {
	Outcome
	at time.Duration
}

// caller is what a test may choose about a call.
type caller struct {
	Request
	client  int
	leaveAt time.Duration // when it is cancelled; 0 is never
}

const rigReplicas = 4

// rig is a fleet of two clients around a server.
type rig struct {
	start   time.Time
	fleet   *Fleet
	calls   atomic.Uint64
	running sync.WaitGroup

	mu       sync.Mutex
	arrivals []arrival
	events   []Event
}

func mustParse(t testing.TB, text string) Policy {
	t.Helper()
	policy, err := Parse("policy.yaml", []byte(text))
	require.NoError(t, err)
	return policy
}

func newRig(policy Policy, serve server) *rig {
	r := &rig{start: time.Now()}
	r.fleet = NewFleet(policy, FleetConfig{
		Clients: 2, Seed: 1, Upstream: "primary", Replicas: func(string) int { return rigReplicas },
		Send: func(target Target) Handler {
			return HandlerFunc(func(call *Call) Result {
				r.mu.Lock()
				n := len(r.arrivals)
				r.arrivals = append(r.arrivals, arrival{target, call.Request, call.Deadlines, call.HeldBack, call.ID, call.Now()})
				r.mu.Unlock()
				result := serve(call, target, n)
				result.Upstream = target.Upstream
				return result
			})
		},
		OnEvent: func(event Event) {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.events = append(r.events, event)
		},
	})
	return r
}

// virtually runs a test in virtual time. It fails if a goroutine is left behind.
func virtually(t *testing.T, policy string, serve server, test func(t *testing.T, r *rig)) {
	t.Helper()
	parsed := mustParse(t, policy)
	synctest.Test(t, func(t *testing.T) {
		r := newRig(parsed, serve)
		test(t, r)
		r.running.Wait()
	})
}

func (r *rig) now() time.Duration { return time.Since(r.start) }

// at moves on to the given time, and lets all that is due by then happen.
func (r *rig) at(instant time.Duration) *rig {
	time.Sleep(instant - r.now())
	synctest.Wait()
	return r
}

func (r *rig) result(who caller) Result {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	if who.leaveAt > 0 {
		defer time.AfterFunc(who.leaveAt-r.now(), cancel).Stop()
	}
	var call Call
	call.Begin(NewWallEnv(ctx, r.start), r.calls.Add(1), who.Request)
	return r.fleet.Client(who.client).Do(&call)
}

func (r *rig) doAs(who caller) ending { return ending{r.result(who).Outcome, r.now()} }

func (r *rig) do() ending { return r.doAs(caller{}) }

// outcomes makes n calls, one after another.
func (r *rig) outcomes(n int) (all []Outcome) {
	for range n {
		all = append(all, r.do().Outcome)
	}
	return all
}

// launch starts calls in order, and returns a function that waits for their endings.
func (r *rig) launch(callers ...caller) func() []ending {
	endings := make([]ending, len(callers))
	var launched sync.WaitGroup
	for i, who := range callers {
		launched.Add(1)
		r.running.Go(func() {
			defer launched.Done()
			endings[i] = r.doAs(who)
		})
		synctest.Wait()
	}
	return func() []ending {
		launched.Wait()
		return endings
	}
}

func anyCallers(n int) []caller { return make([]caller, n) }

func ofArrivals[T any](r *rig, part func(arrival) T) (all []T) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, a := range r.arrivals {
		all = append(all, part(a))
	}
	return all
}

func (r *rig) instants() []time.Duration {
	return ofArrivals(r, func(a arrival) time.Duration { return a.at })
}

func (r *rig) upstreams() []string {
	return ofArrivals(r, func(a arrival) string { return a.Upstream })
}

func (r *rig) eventsOf(kind EventKind) []Event {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(r.events), func(event Event) bool { return event.Kind != kind })
}

func seconds(all ...float64) (instants []time.Duration) {
	for _, s := range all {
		instants = append(instants, time.Duration(s*1000+0.5)*ms)
	}
	return instants
}

// streaming delivers its first content after a time, and ends a second later with the given outcome.
func streaming(call *Call, firstContent time.Duration, end Outcome) Result {
	if result := after(firstContent, OK).give(call); result.Outcome != OK {
		return result
	}
	if !call.Commit() {
		return Result{Outcome: Cancelled}
	}
	result := after(sec, end).give(call)
	result.Committed = true
	return result
}

func brokenStream(call *Call, _ Target, _ int) Result { return streaming(call, 0, Network) }
