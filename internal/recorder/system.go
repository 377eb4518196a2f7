package recorder

import "time"

// System is what a recorder must know about a scenario with steps or replicas, under one policy.
// Where one call is many attempts, the figures weigh attempts against those that were expected, in place of the calls.
type System struct {
	// Expected returns the attempts that a call would make if nothing failed. The result is valid until the next use.
	Expected func(*Call) []Demand
	// Positions are by upstream.
	Positions []Position
	// Order lists the upstreams so that each comes before all that call it.
	Order []int
}

// Demand is some attempts from one caller to one upstream. From is [None] for the client.
type Demand struct{ From, To, Attempts int }

// Position is an upstream's place in a [System].
type Position struct {
	Replicas  int
	IsService bool
	// IsEntry is true if it is the first choice of some calls.
	IsEntry bool
	// SharesLoad is true if a fallback or a balance may send its attempts to another upstream, or another's to it.
	SharesLoad bool
	// Group is the upstream whose place it can take, or else itself.
	Group int
	// Where no attempt is expected at it, as at a backup, it is measured against PerBasis times those expected in the group of Basis.
	Basis    int
	PerBasis float64
	// Rounds is the mean number of separate moments at which one call sends to it. Parallel requests are one.
	Rounds float64
	// Reaches marks the upstreams that its steps can lead to.
	Reaches [MaxUpstreams]bool
	// Needs is the mean attempts at each upstream without which one attempt here cannot succeed.
	Needs [MaxUpstreams]float64
}

// byUpstream is a count for each upstream.
type byUpstream [MaxUpstreams]int64

func (b *byUpstream) add(more *byUpstream) {
	for i := range b {
		b[i] += more[i]
	}
}

func (b *byUpstream) total() (sum int64) {
	for _, count := range b {
		sum += count
	}
	return sum
}

// expectedAt is what the attempts at an upstream are measured against, given those that were expected at each.
func (s *System) expectedAt(upstream int, expected *byUpstream) float64 {
	if p := &s.Positions[upstream]; expected[upstream] == 0 {
		return p.PerBasis * float64(s.inGroup(p.Basis, expected))
	}
	return float64(expected[upstream])
}

// expectedIn is expectedAt for an upstream together with those that can take its place.
func (s *System) expectedIn(group int, expected *byUpstream) float64 {
	if count := s.inGroup(group, expected); count > 0 {
		return float64(count)
	}
	return s.expectedAt(group, expected)
}

func (s *System) inGroup(group int, counts *byUpstream) (sum int64) {
	for i := range s.Positions {
		if s.Positions[i].Group == group {
			sum += counts[i]
		}
	}
	return sum
}

// rounds is Position.Rounds for one upstream, or the most of any for None.
func (s *System) rounds(upstream int) (most float64) {
	for i := range s.Positions {
		if upstream == None || upstream == i {
			most = max(most, s.Positions[i].Rounds)
		}
	}
	return most
}

// throughputAt is the attempts a second that can succeed at an upstream, given its own capacity and that of those it needs.
func (p *Plan) throughputAt(upstream int, at time.Duration) float64 {
	rate := p.capacityAt(upstream, at)
	if p.System == nil {
		return rate
	}
	for needed, attempts := range &p.System.Positions[upstream].Needs {
		if attempts > 0 {
			rate = min(rate, p.capacityAt(needed, at)/attempts)
		}
	}
	return rate
}

// outagesFeltAt returns the plan's outages, with those of the upstreams below one counted as its own.
func (p *Plan) outagesFeltAt(upstream int) []Window {
	if p.System == nil || upstream == None {
		return p.Outages
	}
	windows := make([]Window, len(p.Outages))
	for i, window := range p.Outages {
		if p.System.Positions[upstream].Reaches[window.Upstream] {
			window.Upstream = upstream
		}
		windows[i] = window
	}
	return windows
}
