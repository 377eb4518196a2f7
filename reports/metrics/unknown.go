package metrics

// Facts is a set of things about calls that cannot be known unless attempts are matched to calls.
type Facts uint16

// The facts.
const (
	CallCount        Facts = 1 << iota // how many calls there were, and how many succeeded
	CallEnds                           // when and how each call ended
	Repeats                            // which attempts were not a call's first
	Pairing                            // which call each attempt belongs to
	WhichEarly                         // which retries came before their Retry-After had run out
	WhichFutile                        // which retries followed a permanent failure
	WhichInstant                       // which retries had no backoff
	ServingUpstream                    // which of several upstreams served each call
	ClientState                        // what never reaches an upstream, such as a call that a breaker refused
	UpstreamCapacity                   // how many of the client's requests an upstream can serve in a second
	Senders                            // whether all the attempts were made for the calls that were counted
	LoadCall                           // which call of the load each request of a service was made for
	factCount        = iota

	// EveryMatch is what is lost when an outside client's attempts cannot be matched at all.
	EveryMatch = CallCount | CallEnds | Repeats | Pairing | WhichEarly | WhichFutile | WhichInstant
)

// needs is the one list of the metrics that depend on matching attempts to calls.
func needs(name Name) Facts {
	switch name {
	case Calls, Succeeded, Degraded, Failed, SuccessRate, Outcome.Of("ok"):
		return CallCount
	case Downtime:
		return CallCount | CallEnds
	case Amplification:
		return CallCount | Senders
	case Herd:
		return CallCount | Repeats
	case PeakRetryRPS:
		return Repeats
	case Storm:
		return Pairing
	case PeakAmplification:
		return Pairing | LoadCall
	case Collapse:
		return Pairing | UpstreamCapacity
	case EarlyRetries:
		return WhichEarly
	case FutileRetries:
		return WhichFutile
	case InstantRetries:
		return WhichInstant
	case PeakOpenCalls, BreakerOpens, FalseOpens, TimeToOpen, TimeToClose, Recovery, LatencyRecovery:
		return ClientState
	}
	if metric := Lookup(name); metric.IsPercentile() || metric.Name == Outcome {
		return CallEnds
	}
	return 0
}

// Unknown holds, for each fact, the first reason why it is not known. The zero value knows everything.
type Unknown struct{ reasons [factCount]string }

// Add records why some facts are not known.
func (u *Unknown) Add(facts Facts, why string) {
	for i, reason := range u.reasons {
		if facts&(1<<i) != 0 && reason == "" {
			u.reasons[i] = why
		}
	}
}

// Except returns u with some facts known after all.
func (u Unknown) Except(facts Facts) Unknown {
	for i := range u.reasons {
		if facts&(1<<i) != 0 {
			u.reasons[i] = ""
		}
	}
	return u
}

// Why returns the reason why a figure of the whole run is not known, or "" if it is known.
func (u *Unknown) Why(name Name) string { return u.reasonFor(needs(name)) }

func (u *Unknown) reasonFor(facts Facts) string {
	for i, reason := range u.reasons {
		if facts&(1<<i) != 0 && reason != "" {
			return reason
		}
	}
	return ""
}

// whyIn is [Unknown.Why] for a figure that is narrowed.
func (u *Unknown) whyIn(scope narrowing, name Name) string {
	facts, ofAttempts := needs(name), Lookup(name).ofAttempts
	byCall := scope == toClass || scope == toSpan // these hold the attempts of their calls
	if byCall && (ofAttempts || facts&(Repeats|Pairing) != 0) {
		facts |= LoadCall
	}
	switch {
	case byCall && ofAttempts:
		facts |= Pairing
	case byCall:
		facts |= CallEnds
	case scope == toUpstream && !ofAttempts:
		facts |= ServingUpstream
	}
	return u.reasonFor(facts)
}

// Forget turns each figure that would be a guess into no data. It records the
// reason for those of the whole run, and for the narrowed ones that are wanted.
func (s *Summary) Forget(u Unknown, wanted []Ref) {
	s.forgetIn(s.Metrics, 0, &u)
	for scope, family := range map[narrowing]map[string]Values{toUpstream: s.Upstreams, toClass: s.Classes, toSpan: s.Spans} {
		for _, values := range family {
			s.forgetIn(values, scope, &u)
		}
	}
	for name := range s.Metrics {
		if why := u.Why(name); why != "" {
			s.NoData[name] = why
		}
	}
	for _, ref := range wanted {
		if why := u.whyIn(ref.Scope.narrowing(), ref.key()); why != "" {
			s.NoData[Name(ref.String())] = why
		}
	}
	if u.Why(Herd) != "" {
		s.Evidence.Herd = nil
	}
	if u.Why(Storm) != "" {
		s.Evidence.Storm = nil
	}
	if u.Why(Collapse) != "" {
		s.Evidence.Collapse, s.Evidence.Overloaded = nil, nil
	}
	if u.reasonFor(CallCount|Repeats) != "" && s.System != nil {
		for i := range s.System.Hops {
			hop := &s.System.Hops[i]
			hop.Expected, hop.Repeats, hop.Retries = NoData(), NoData(), NoData()
		}
	}
	if u.reasonFor(ClientState) != "" {
		s.Breakers = nil
	}
	if u.reasonFor(ServingUpstream) != "" {
		for upstream := range s.Upstreams {
			delete(s.Histograms, Scope{Upstream: upstream}.String())
		}
	}
	if u.reasonFor(CallEnds) != "" {
		s.Histograms = nil
		s.Timeline.forgetCalls()
	}
	if u.reasonFor(Repeats) != "" {
		s.Timeline.forgetRepeats()
	}
}

func (s *Summary) forgetIn(values Values, scope narrowing, u *Unknown) {
	// An outcome that is left out reads as 0, yet a call may have ended with any answer that was given.
	if _, ok := values[Calls]; ok {
		for answer := range s.Answers {
			if name := Outcome.Of(string(answer)); u.Why(name) != "" {
				values[name] = NoData()
			}
		}
	}
	for name := range values {
		if u.whyIn(scope, name) != "" {
			values[name] = NoData()
		}
	}
}

// forgetCalls leaves only the attempts.
func (t *Timeline) forgetCalls() {
	clear(t.Calls)
	clear(t.Succeeded)
	clear(t.OpenCalls)
	for _, upstream := range t.Upstreams {
		clear(upstream.Served)
	}
	for step := range t.Calls {
		t.OKP50[step], t.OKP99[step] = NoData(), NoData()
	}
}

// forgetRepeats draws every attempt as a first try.
func (t *Timeline) forgetRepeats() {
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
