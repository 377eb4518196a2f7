package mockupstream

import (
	"net/http"
	"time"

	"github.com/drover/drover/internal/dist"
	"github.com/drover/drover/policies"
)

// What an attempt's draws are for.
const (
	forOutbound uint64 = iota
	forInbound
	forEnding
	forService
	forDelay
	forGaps
	forFaults // and up, one for each fault

	forReplica uint64 = 1 << 32
)

func (a *Attempt) sample(delay *dist.Delay, purpose uint64) time.Duration {
	if delay.IsFixed() {
		return delay.Sample(0).Std()
	}
	return delay.Sample(a.key.With(purpose)).Std()
}

// preparedFault is a fault with its response, which is worked out once.
type preparedFault struct {
	*Fault
	response Response
}

func prepare(fault *Fault) preparedFault {
	behavior := fault.Kind.behavior()
	response := Response{Status: http.StatusOK, Kind: fault.Kind, Outcome: behavior.outcome, behavior: behavior}
	if fault.Status != 0 {
		response = Response{Status: fault.Status, Outcome: statusOutcome(fault.Status, fault.Code), Code: fault.Code, Fault: fault}
		headers := fault.Headers.read()
		response.RetryAfter, response.HasRetryAfter = headers.RetryAfter()
		response.RateLimits = headers.RateLimits()
	}
	if fault.RetryAfter != nil {
		response.RetryAfter, response.HasRetryAfter = fault.RetryAfter.Std(), true
	}
	return preparedFault{fault, response}
}

// ends reports whether the fault decides how an attempt ends. An attempt meets at most one that does.
func (f *preparedFault) ends() bool { return f.response.behavior.effect != slowsDown }

var phaseError = prepare(&Fault{Status: http.StatusServiceUnavailable})

// SetFaults replaces the upstream's faults for the attempts that arrive from now on.
func (u *Upstream) SetFaults(faults []Fault) {
	u.faults = make([]preparedFault, len(faults))
	for i := range faults {
		u.faults[i] = prepare(&faults[i])
	}
}

// ActiveFaults lists the faults whose windows hold the given time.
func (u *Upstream) ActiveFaults(now time.Duration) (active []*Fault) {
	for _, fault := range u.faults {
		if from, _ := fault.Window(now); from <= now {
			active = append(active, fault.Fault)
		}
	}
	return active
}

// Unreachable returns Refuse or ConnectHang if every attempt that arrives now meets that fault, and
// otherwise "". It also returns when that may next change, which is policies.Forever if never.
func (u *Upstream) Unreachable(now time.Duration) (how Kind, until time.Duration) {
	until = policies.Forever
	preempted := false // an earlier fault takes its share of the attempts first
	for _, fault := range u.faults {
		if !fault.ends() || fault.Probability == 0 {
			continue
		}
		from, end := fault.Window(now)
		if now < from {
			until = min(until, from)
			continue
		}
		until = min(until, end)
		if !preempted && fault.CutsOff() {
			return fault.Kind, until
		}
		preempted = true
	}
	return "", until
}

// injectFaults decides which faults an arriving attempt meets, and returns when it may be admitted.
func (u *Upstream) injectFaults(now time.Duration, a *Attempt) (admitAt time.Duration) {
	admitAt = now
	if len(u.faults) == 0 && len(u.Config.Phases) == 0 {
		return admitAt
	}
	// The faults that end an attempt divide one draw between them, so each gets exactly its probability.
	shared := a.key.With(forEnding).Uniform()
	for i := range u.faults {
		fault := &u.faults[i]
		from, until := fault.Window(now)
		if now < from || fault.First != nil && a.record.Number > *fault.First || !fault.Replicas.Has(a.replica.number, len(u.replicas)) {
			continue
		}
		purpose := forFaults + uint64(i)
		var random float64
		switch {
		case fault.Per == PerCall:
			random = u.key.Named("call").With(purpose).With(a.ID()).Uniform()
		case fault.Per == PerClient:
			random = u.key.Named("client").With(purpose).With(uint64(a.Client)).Uniform()
		case fault.ends():
			random, shared = shared, shared-float64(fault.Probability)
		default:
			random = a.key.With(purpose).Uniform()
		}
		switch {
		case random >= float64(fault.Probability):
			continue
		case fault.Kind == Latency:
			a.addedLatency += fault.Delay.Sample(a.key.With(purpose).With(forDelay)).Std()
		case fault.Kind == Freeze:
			admitAt = max(admitAt, until)
		case a.fault == nil:
			a.meet(fault)
		}
		a.record.Faulted = true
	}
	if len(u.Config.Phases) > 0 && a.fault == nil && u.failsInPhase(now, shared) {
		a.meet(&phaseError)
		a.record.Faulted = true
	}
	return admitAt
}

// meet lets a fault decide how the attempt ends.
func (a *Attempt) meet(fault *preparedFault) {
	a.fault = fault.Fault
	a.Response = fault.response
}
