package conformance

import (
	"errors"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sony/gobreaker/v2"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/policies"
)

// The two breakers' rules coincide except in three places, which the sequences avoid:
//   - gobreaker stays open at the very instant that its period ends;
//   - it limits probes in all, where ours limits them at once, so the two agree only
//     while no probe has succeeded or no other is in flight;
//   - it tests a failure rate only after a failure, so the rate here needs no minimum of calls.
func TestBreakerAgreesWithGobreaker(t *testing.T) {
	transitions := map[policies.BreakerState]int{}
	for seed := range uint64(400) {
		synctest.Test(t, func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			pair := newBreakerPair(random)
			failureShare := 0.1 + 0.5*random.Float64()
			for step := range 300 {
				switch action := random.IntN(10); {
				case action == 0:
					time.Sleep(time.Duration(random.IntN(4)) * time.Second)
				case action < 5 && len(pair.open) > 0, pair.probesDiffer():
					outcome := policies.OK
					if point := random.Float64(); point < failureShare {
						outcome = 503
					} else if point > 0.9 {
						outcome = 400
					}
					pair.end(random.IntN(len(pair.open)), outcome)
				default:
					ours, theirs := pair.begin(t)
					require.Equal(t, theirs, ours, "seed %d, step %d: admitted", seed, step)
				}
				require.Equal(t, pair.theirStates, pair.settledStates(), "seed %d, step %d", seed, step)
			}
			for len(pair.open) > 0 {
				pair.end(0, policies.OK)
			}
			for _, state := range pair.ourStates {
				transitions[state]++
			}
		})
	}
	for _, state := range []policies.BreakerState{policies.Open, policies.HalfOpen, policies.Closed} {
		require.Greater(t, transitions[state], 500, "the sequences must reach every state often")
	}
}

// breakerPair is our breaker and gobreaker with the same settings, and the calls that both have admitted.
type breakerPair struct {
	start                  time.Time
	ours                   policies.Handler
	theirs                 *gobreaker.TwoStepCircuitBreaker[struct{}]
	ourStates, theirStates []policies.BreakerState
	open                   []admittedCall
	arrived                chan policies.Outcome // of the call that last got through ours
}

type admittedCall struct {
	ours   chan policies.Outcome
	theirs func(error)
}

var (
	errUnavailable = errors.New("503")
	errBadRequest  = errors.New("400")
)

func newBreakerPair(random *rand.Rand) *breakerPair {
	pair := &breakerPair{start: time.Now()}
	probes, threshold := 1+random.IntN(3), 1+random.IntN(5)
	breaker := policies.NewBreaker()
	breaker.OpenFor, breaker.HalfOpenMaxCalls, breaker.SuccessThreshold = policies.Duration(2500*time.Millisecond), probes, probes
	trips := func(counts gobreaker.Counts) bool { return int(counts.ConsecutiveFailures) >= threshold }
	if random.IntN(2) == 0 {
		breaker.FailureThreshold = &threshold
	} else {
		breaker.FailureRate, breaker.Window, breaker.MinCalls = new(policies.Share(0.4)), &policies.Window{Calls: 1000}, new(1)
		trips = func(counts gobreaker.Counts) bool { return 3*counts.TotalFailures >= 2*counts.TotalSuccesses }
	}
	states := map[gobreaker.State]policies.BreakerState{
		gobreaker.StateClosed: policies.Closed, gobreaker.StateOpen: policies.Open, gobreaker.StateHalfOpen: policies.HalfOpen,
	}
	pair.theirs = gobreaker.NewTwoStepCircuitBreaker[struct{}](gobreaker.Settings{
		MaxRequests: uint32(probes), Timeout: breaker.OpenFor.Std(), ReadyToTrip: trips,
		IsExcluded: func(err error) bool { return errors.Is(err, errBadRequest) },
		OnStateChange: func(_ string, _, to gobreaker.State) {
			pair.theirStates = append(pair.theirStates, states[to])
		},
	})
	// The timeout is never reached. It tells ours that a probe cannot hang.
	pair.ours = policies.NewFleet(policies.Policy{breaker, policies.NewTimeout(time.Hour)}, policies.FleetConfig{
		Clients: 1,
		Send: func(policies.Target) policies.Handler {
			return policies.HandlerFunc(func(*policies.Call) policies.Result {
				answer := make(chan policies.Outcome)
				pair.arrived = answer
				return policies.Result{Outcome: <-answer}
			})
		},
		OnEvent: func(event policies.Event) {
			if event.Kind == policies.BreakerChanged {
				pair.ourStates = append(pair.ourStates, event.State)
			}
		},
	}).Client(0)
	return pair
}

func (p *breakerPair) begin(t *testing.T) (ours, theirs bool) {
	p.arrived = nil
	go func() {
		var call policies.Call
		call.Begin(policies.NewWallEnv(t.Context(), p.start), 0, policies.Request{})
		p.ours.Do(&call)
	}()
	synctest.Wait()
	done, err := p.theirs.Allow()
	if p.arrived != nil && err == nil {
		p.open = append(p.open, admittedCall{p.arrived, done})
	}
	return p.arrived != nil, err == nil
}

func (p *breakerPair) end(index int, outcome policies.Outcome) {
	call := p.open[index]
	p.open = slices.Delete(p.open, index, index+1)
	call.theirs(map[policies.Outcome]error{503: errUnavailable, 400: errBadRequest}[outcome])
	call.ours <- outcome
	synctest.Wait()
}

// probesDiffer reports whether gobreaker would now refuse a probe for which ours has a free slot.
func (p *breakerPair) probesDiffer() bool {
	halfOpen := len(p.ourStates) > 0 && p.ourStates[len(p.ourStates)-1] == policies.HalfOpen
	return halfOpen && p.theirs.Counts().TotalSuccesses > 0 && len(p.open) > 0
}

// settledStates allows for gobreaker noticing the end of the open period at a late result, where ours waits for a call.
func (p *breakerPair) settledStates() []policies.BreakerState {
	if last := len(p.theirStates) - 1; last == len(p.ourStates) && p.theirStates[last] == policies.HalfOpen {
		return append(slices.Clone(p.ourStates), policies.HalfOpen)
	}
	return p.ourStates
}
