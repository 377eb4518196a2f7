package metrics

import "slices"

// needTies are the figures that cannot be made without knowing which call each attempt belongs to.
var needTies = []Name{Amplification, PeakRetryRPS, EarlyRetries, Herd, Storm, Collapse}

// ForgetTies turns into no data what would be wrong if some attempts were put down to the wrong call, or to none.
func (s *Summary) ForgetTies() {
	forget := func(values Values, narrowedByCall bool) {
		for name := range values {
			if slices.Contains(needTies, name) || narrowedByCall && Lookup(name).ofAttempts {
				values[name] = NoData()
			}
		}
	}
	forget(s.Metrics, false)
	for upstream, values := range s.Upstreams {
		forget(values, false)
		if len(s.Upstreams) == 1 {
			break
		}
		// Nor is it known which of several upstreams served a call.
		delete(s.Histograms, Scope{Upstream: upstream}.String())
		for name := range values {
			if !Lookup(name).ofAttempts {
				values[name] = NoData()
			}
		}
	}
	for _, family := range []map[string]Values{s.Classes, s.Spans} {
		for _, values := range family {
			forget(values, true)
		}
	}
	for _, name := range needTies {
		s.NoData[name] = "some attempts could not be tied to calls"
	}
}
