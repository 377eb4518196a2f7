package scenarios

import (
	"time"

	"github.com/drover/drover/internal/recorder"
	"github.com/drover/drover/internal/replay"
	"github.com/drover/drover/internal/steps"
	"github.com/drover/drover/internal/system"
	"github.com/drover/drover/internal/text"
	"github.com/drover/drover/reports/document"
)

// Entries returns the scenarios to run for one from [Parse]. That is itself, and for a replay that names no
// cause, a second in which the cause is overload. [Open] returns both already.
func (s *Scenario) Entries() ([]*Scenario, error) {
	r := s.origin.reader
	if !s.replayed.Undecided || r.asOverload || r.Serving {
		return []*Scenario{s}, nil
	}
	r.asOverload = true
	overloaded, err := s.readAgain(r)
	return []*Scenario{s, overloaded}, err
}

// ReplayStart is what the clock of the replayed file showed at time 0, or zero if there is no such clock.
func (s *Scenario) ReplayStart() time.Time { return s.replayed.Start }

// ReplayCause is "random" or "overload" for the two entries of a replay that names no cause, and otherwise "".
func (s *Scenario) ReplayCause() string {
	return text.If(s.replayed.Undecided, string(s.replayed.Cause))
}

func (r *reader) cause() replay.Cause {
	if r.asOverload {
		return replay.Overload
	}
	return replay.Random
}

// labelEntry tells the two entries of a replay apart. The first keeps the name, so that it matches earlier results.
func (r *reader) labelEntry(s *Scenario) {
	if r.asOverload {
		s.Name += document.OverloadSuffix
	}
	s.Description = text.Join(" ", s.Description, map[replay.Cause]string{
		replay.Random:   "Here the recorded errors are random: each attempt is drawn afresh.",
		replay.Overload: "Here the recorded errors are an overload: while they last, no more succeed than did.",
	}[replay.Cause(s.ReplayCause())])
}

// scaleGoodput turns the goodput of a replayed overload, which counts calls, into attempts at an upstream that steps reach.
func (s *Scenario) scaleGoodput() {
	entry, recorded := s.Upstreams.Index(s.DefaultUpstream()), s.Upstreams.Index(s.replayed.Upstream)
	if s.replayed.Cause != replay.Overload || entry < 0 || recorded < 0 || entry == recorded {
		return
	}
	// A fixed seed keeps the scenario the same for every run.
	described := steps.NewGraph(s.Upstreams, system.Policy{}, 1, nil).ForOutsideClient(entry)
	if described == nil {
		return
	}
	const calls = 1000
	attempts := 0
	for id := range uint64(calls) {
		var call recorder.Call
		call.Call, call.Upstream = id, entry
		for _, demand := range described.Expected(&call) {
			if demand.To == recorded {
				attempts += demand.Attempts
			}
		}
	}
	// An upstream that only stands in for another may have to take every call.
	if attempts == 0 {
		return
	}
	phases := s.Upstreams[recorded].Value.Phases
	for i := range phases {
		phases[i].Goodput.Count *= float64(attempts) / calls
	}
}
