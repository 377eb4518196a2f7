// Package facts turns a figure into no data when a fact that it needs is not known, such as which call an attempt belongs to.
package facts

import (
	"github.com/drover/drover/reports/metrics"
)

// Set is some of the things that an upstream cannot always tell about its client.
type Set uint16

// The facts.
const (
	CallCount        Set = 1 << iota // how many calls there were, and how many succeeded
	CallEnds                         // when and how each call ended
	Repeats                          // which attempts were not a call's first
	Pairing                          // which call each attempt belongs to
	WhichEarly                       // which retries came before their Retry-After had run out
	WhichFutile                      // which retries followed a permanent failure
	WhichInstant                     // which retries had no backoff
	ServingUpstream                  // which of several upstreams served each call
	ClientState                      // what never reaches an upstream, such as a call that a breaker refused
	UpstreamCapacity                 // how many of the client's requests an upstream can serve in a second
	Senders                          // whether all the attempts were made for the calls that were counted
	LoadCall                         // which call of the load each request of a service was made for
	factCount        = iota

	// EveryMatch is what is lost when an outside client's attempts cannot be matched at all.
	EveryMatch = CallCount | CallEnds | Repeats | Pairing | WhichEarly | WhichFutile | WhichInstant
)

// needs is the one list of the metrics that depend on matching attempts to calls.
func needs(name metrics.Name) Set {
	switch name {
	case metrics.Calls, metrics.Succeeded, metrics.Degraded, metrics.Failed, metrics.SuccessRate, metrics.Outcome.Of("ok"):
		return CallCount
	case metrics.Downtime:
		return CallCount | CallEnds
	case metrics.Amplification:
		return CallCount | Senders
	case metrics.Herd:
		return CallCount | Repeats
	case metrics.PeakRetryRPS:
		return Repeats
	case metrics.Storm:
		return Pairing
	case metrics.PeakAmplification:
		return Pairing | LoadCall
	case metrics.Collapse:
		return Pairing | UpstreamCapacity
	case metrics.EarlyRetries:
		return WhichEarly
	case metrics.FutileRetries:
		return WhichFutile
	case metrics.InstantRetries:
		return WhichInstant
	case metrics.PeakOpenCalls, metrics.BreakerOpens, metrics.FalseOpens, metrics.TimeToOpen, metrics.TimeToClose, metrics.Recovery, metrics.LatencyRecovery:
		return ClientState
	}
	if metric := metrics.Lookup(name); metric.IsPercentile() || metric.Name == metrics.Outcome {
		return CallEnds
	}
	return 0
}

// Unknown holds, for each fact, the first reason why it is not known. The zero value knows everything.
type Unknown struct{ reasons [factCount]string }

// Add records why some facts are not known.
func (u *Unknown) Add(facts Set, why string) {
	for i, reason := range u.reasons {
		if facts&(1<<i) != 0 && reason == "" {
			u.reasons[i] = why
		}
	}
}

// Except returns u with some facts known after all.
func (u Unknown) Except(facts Set) Unknown {
	for i := range u.reasons {
		if facts&(1<<i) != 0 {
			u.reasons[i] = ""
		}
	}
	return u
}

// Why returns the reason why a figure of the whole run is not known, or "" if it is known.
func (u *Unknown) Why(name metrics.Name) string { return u.reasonFor(needs(name)) }

func (u *Unknown) reasonFor(facts Set) string {
	for i, reason := range u.reasons {
		if facts&(1<<i) != 0 && reason != "" {
			return reason
		}
	}
	return ""
}

// whyIn is [Unknown.Why] for a figure that may be narrowed.
func (u *Unknown) whyIn(scope scopeKind, name metrics.Name) string {
	facts, ofAttempts := needs(name), metrics.Lookup(name).CountsAttempts()
	if scope == someCalls && (ofAttempts || facts&(Repeats|Pairing) != 0) {
		facts |= LoadCall
	}
	switch {
	case scope == someCalls && ofAttempts:
		facts |= Pairing
	case scope == someCalls:
		facts |= CallEnds
	case scope == oneUpstream && !ofAttempts:
		facts |= ServingUpstream
	}
	return u.reasonFor(facts)
}

// scopeKind is what a figure is narrowed to.
type scopeKind int

const (
	wholeRun scopeKind = iota
	oneUpstream
	someCalls // a class or a span, which holds the attempts of its calls
)

func kindOf(scope metrics.Scope) scopeKind {
	switch {
	case scope == metrics.Scope{}:
		return wholeRun
	case scope.Upstream != "":
		return oneUpstream
	}
	return someCalls
}

// Forget turns each figure that would be a guess into no data. It records the
// reason for those of the whole run, and for the narrowed ones that are wanted.
func (u *Unknown) Forget(s *metrics.Summary, wanted []metrics.Ref) {
	u.forgetIn(s, s.Metrics, wholeRun)
	for _, values := range s.Upstreams {
		u.forgetIn(s, values, oneUpstream)
	}
	for _, family := range []map[string]metrics.Values{s.Classes, s.Spans} {
		for _, values := range family {
			u.forgetIn(s, values, someCalls)
		}
	}
	for name := range s.Metrics {
		if why := u.Why(name); why != "" {
			s.NoData[name] = why
		}
	}
	for _, ref := range wanted {
		if why := u.whyIn(kindOf(ref.Scope), ref.Name()); why != "" {
			s.NoData[metrics.Name(ref.String())] = why
		}
	}
	if u.Why(metrics.Herd) != "" {
		s.Evidence.Herd = nil
	}
	if u.Why(metrics.Storm) != "" {
		s.Evidence.Storm = nil
	}
	if u.Why(metrics.Collapse) != "" {
		s.Evidence.Collapse, s.Evidence.Overloaded = nil, nil
	}
	if u.reasonFor(CallCount|Repeats) != "" && s.System != nil {
		for i := range s.System.Hops {
			hop := &s.System.Hops[i]
			hop.Expected, hop.Repeats, hop.Retries = metrics.NoData(), metrics.NoData(), metrics.NoData()
		}
	}
	if u.reasonFor(ClientState) != "" {
		s.Breakers = nil
	}
	if u.reasonFor(ServingUpstream) != "" {
		for upstream := range s.Upstreams {
			delete(s.Histograms, metrics.Scope{Upstream: upstream}.String())
		}
	}
	if u.reasonFor(CallEnds) != "" {
		s.Histograms = nil
		forgetCalls(s.Timeline)
	}
	if u.reasonFor(Repeats) != "" {
		forgetRepeats(s.Timeline)
	}
}

func (u *Unknown) forgetIn(s *metrics.Summary, values metrics.Values, scope scopeKind) {
	// An outcome that is left out reads as 0, yet a call may have ended with any answer that was given.
	if _, ok := values[metrics.Calls]; ok {
		for answer := range s.Answers {
			if name := metrics.Outcome.Of(string(answer)); u.Why(name) != "" {
				values[name] = metrics.NoData()
			}
		}
	}
	for name := range values {
		if u.whyIn(scope, name) != "" {
			values[name] = metrics.NoData()
		}
	}
}

// forgetCalls leaves only the attempts.
func forgetCalls(t *metrics.Timeline) {
	clear(t.Calls)
	clear(t.Succeeded)
	clear(t.OpenCalls)
	for _, upstream := range t.Upstreams {
		clear(upstream.Served)
	}
	for step := range t.Calls {
		t.OKP50[step], t.OKP99[step] = metrics.NoData(), metrics.NoData()
	}
}

// forgetRepeats draws every attempt as a first try.
func forgetRepeats(t *metrics.Timeline) {
	if t == nil {
		return
	}
	for _, upstream := range t.Upstreams {
		for step, count := range upstream.Repeats {
			upstream.FirstTries[step] += count
		}
		clear(upstream.Repeats)
		clear(upstream.PeakRetryRPS)
	}
}
