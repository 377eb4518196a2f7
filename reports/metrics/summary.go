package metrics

// Summary is the figures of one run, or of several after [Pool].
type Summary struct {
	Metrics  Values `json:"metrics"`
	Outcomes Values `json:"outcomes"` // calls, by how they ended
	Answers  Values `json:"answers"`  // attempts, by how they ended

	// The same figures, narrowed.
	Upstreams map[string]Values `json:"upstreams"`
	Classes   map[string]Values `json:"classes,omitempty"`
	Spans     map[string]Values `json:"spans,omitempty"`

	// NoData says why a figure is no data, as in [NeverRecovered].
	NoData map[Name]string `json:"no_data,omitempty"`
	// Late counts the calls that left over 250 ms after they were due, in all runs.
	Late int64 `json:"late_calls"`
	// Histograms has the whole run under "all", and each scope under its name.
	Histograms map[string]Latencies `json:"histograms,omitempty"`

	// Evidence backs each verdict, from the first run that had it.
	Evidence Evidence `json:"evidence,omitzero"`

	// System is nil unless the scenario has steps or replicas.
	System *System `json:"system,omitempty"`
	// Proxied has an entry for each upstream with a proxy that got an attempt.
	Proxied map[string]Proxied `json:"proxied,omitempty"`

	// The timeline and the breakers are those of the first run.
	Timeline *Timeline      `json:"timeline,omitempty"`
	Breakers *BreakerReport `json:"breakers,omitempty"`
}

// Get returns the value that ref names. To compare or show it, use [Summary.Figure].
func (s *Summary) Get(ref Ref) Value {
	values := s.values(ref.Scope)
	// "Nothing failed" says nothing where nothing was tried. An upstream that was left alone is a finding.
	if values.Get(Calls) == 0 && values.Get(Attempts) == 0 && ref.Scope.Upstream == "" && ref.Name() != Calls && ref.Name() != Attempts {
		return NoData()
	}
	return values.Get(ref.Name())
}

func (s *Summary) values(scope Scope) Values {
	if family, name := s.family(scope); family != nil {
		return (*family)[name]
	}
	return s.Metrics
}

// MayCollapse is false without both failures and repeats, since there is then no collapse whatever the capacity.
func (s *Summary) MayCollapse() bool { return s.Metrics[Failed] > 0 && s.Metrics[Amplification] > 1 }

// Latencies returns those of the whole run.
func (s *Summary) Latencies() Latencies { return s.Histograms[Scope{}.String()] }

// family returns the map that holds a scope and its name there, or nil for the whole run.
func (s *Summary) family(scope Scope) (*map[string]Values, string) {
	switch scope.narrowing() {
	case toUpstream:
		return &s.Upstreams, scope.name()
	case toClass:
		return &s.Classes, scope.name()
	case toSpan:
		return &s.Spans, scope.name()
	}
	return nil, ""
}

// Put sets the figures of one scope, and adds to them the percentiles of its latencies.
func (s *Summary) Put(scope Scope, values Values, latencies Latencies) {
	latencies.fill(values)
	if s.Histograms == nil {
		s.Histograms = map[string]Latencies{}
	}
	s.Histograms[scope.String()] = latencies
	family, name := s.family(scope)
	if family == nil {
		s.Metrics = values
		s.countOutcomes()
		return
	}
	if *family == nil {
		*family = map[string]Values{}
	}
	(*family)[name] = values
}

func (s *Summary) countOutcomes() {
	s.Outcomes, s.Answers = Values{}, Values{}
	for name, count := range s.Metrics {
		switch metric, outcome := name.split(); metric {
		case Outcome:
			s.Outcomes[Name(outcome)] = count
		case Answers:
			s.Answers[Name(outcome)] = count
		}
	}
}

// Why a recovery is no data.
const (
	NeverRecovered = "never recovered"
	NoDisturbance  = "no timed fault, burst or stage"
	TooFewBefore   = "under 10 calls before the first disturbance"
	NoneAfter      = "no calls after the last disturbance"
	NoSuccess      = "no call succeeded before the first disturbance"
)
