package report

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/internal/stress"
	"github.com/drover/drover/internal/text"
	"github.com/drover/drover/reports/metrics"
)

var glossary = map[string]string{
	string(Load): "steady calls a second", string(SafeLoad): "no collapse after a freeze", string(Errors): "attempts failing at random",
	string(Slowdown): "times the latency", string(Outage): "of 503 for every attempt", string(Burst): "calls at one instant",
}

// sizeText writes the size of a stress exactly, since it may be typed into a command.
func sizeText(name metrics.Name, size metrics.Value) string {
	return unitOf(name).FormatExactly(size) + text.If(name == Slowdown, "x")
}

// Text writes the margin in a few characters.
func (m Margin) Text(name metrics.Name) string {
	switch {
	case m.Status == Stopped && m.Value == 0:
		return "unknown"
	case m.isLowerBound(name):
		return "over " + sizeText(name, m.Value)
	case m.Status == Over || m.Status == Found:
		return sizeText(name, m.Value)
	case m.Status == NotApplicable:
		return "n/a"
	case m.Status == NotRun:
		return "not run"
	}
	return "none"
}

// rangeText writes the sizes between which the seeds disagreed.
func (m Margin) rangeText(name metrics.Name) string {
	switch {
	case m.Status != Found:
		return ""
	case !m.High.Known():
		return sizeText(name, m.Low) + " or more"
	}
	// The unit is written once, unless the two ends have different ones.
	low, high := sizeText(name, m.Low), sizeText(name, m.High)
	if unit := unitText(high); unitText(low) == unit {
		low = low[:len(low)-len(unit)]
	}
	return low + "–" + high
}

func unitText(size string) string { return strings.TrimLeft(size, "0123456789.") }

func (m Margin) whatGaveWay(name metrics.Name) string {
	if m.Failure.At == 0 {
		return "with no stress, " + m.Failure.GaveWay
	}
	return "at " + sizeText(name, metrics.Value(m.Failure.At)) + ", " + m.Failure.GaveWay
}

// answers says in words what the margins mean for today's load. Policies with the same answer share it.
func (s *Scenario) answers() []string {
	var answers []string
	names := map[string][]string{}
	for i := range s.Policies {
		answer := s.headroom(&s.Policies[i])
		if answer != "" && names[answer] == nil {
			answers = append(answers, answer)
		}
		names[answer] = append(names[answer], `"`+s.Policies[i].Name+`"`)
	}
	return slicex.Map(answers, func(answer string) string { return "With " + text.And(names[answer]) + ", " + answer })
}

func (s *Scenario) headroom(p *Policy) string {
	if errors := p.Details[Errors]; errors.Status == FailsAnyway {
		return text.Join(" ", "the requirements are missed with no stress at all: "+errors.Failure.GaveWay+".", s.lowerLoad(p))
	}
	if !p.isWhole() {
		return ""
	}
	load, others := s.loadHeadroom(p), otherMargins(p)
	if load == "" {
		return text.If(others != "", "calls get through "+others+".")
	}
	return load + text.If(others != "", " Calls get through "+others+".")
}

func (s *Scenario) lowerLoad(p *Policy) string {
	load := p.Details[Load]
	return text.If(load.Status == Found && float64(load.Value) < s.Rate, fmt.Sprintf("They are met up to %s, and today's load is %s.", load.Text(Load), s.today()))
}

func (s *Scenario) today() string { return metrics.PerSecond.Format(metrics.Value(s.Rate)) }

func otherMargins(p *Policy) string {
	var takes, breaks []string
	for _, kind := range []struct {
		name        metrics.Name
		sized, noun string
	}{
		{Outage, "an outage of %s", "outage"}, {Errors, "%s errors", "added errors"},
		{Slowdown, "%s the latency", "slowdown"}, {Burst, "a burst of %s calls", "burst"},
	} {
		switch margin := p.Details[kind.name]; {
		case margin.Status == None || margin.Status == Found && kind.name == Slowdown && margin.Value == 1:
			breaks = append(breaks, "no "+kind.noun)
		case margin.Value > 0:
			takes = append(takes, fmt.Sprintf(kind.sized, margin.Text(kind.name)))
		}
	}
	return text.Join(", but ", text.And(takes), text.And(breaks))
}

func (s *Scenario) loadHeadroom(p *Policy) string {
	load, safe := p.Details[Load], p.Details[SafeLoad]
	if !load.Value.Known() || load.Status == Stopped && float64(load.Value) <= s.Rate {
		return ""
	}
	grows := fmt.Sprintf("the most steady load is %s", load.Text(Load))
	switch {
	case load.Status == Over && s.Unlimited:
		return "nothing limits the load, because the scenario gives no upstream a capacity."
	case load.Status == None:
		return "no steady load meets the requirements."
	case s.Rate > 0 && float64(load.Value) <= s.Rate:
		grows = fmt.Sprintf("today's %s has no room to grow", s.today())
	case s.Rate > 0:
		grows = fmt.Sprintf("today's %s can grow to %s (%s)", s.today(), load.Text(Load), s.growth(load))
	}
	switch {
	case safe.Value == load.Value:
		return fmt.Sprintf("%s, with no collapse after a %d s freeze.", grows, FreezeSeconds)
	case safe.Status == Stopped:
		return grows + "."
	case safe.Status == None:
		return fmt.Sprintf("%s, but a %d s freeze ends in a collapse at any load.", grows, FreezeSeconds)
	case float64(safe.Value) < s.Rate:
		return fmt.Sprintf("%s, but it is already unsafe: above %s, a %d s freeze ends in a collapse.", grows, safe.Text(SafeLoad), FreezeSeconds)
	}
	return fmt.Sprintf("%s, but above %s a %d s freeze ends in a collapse.", grows, safe.Text(SafeLoad), FreezeSeconds)
}

// growth is rounded down, so that it never promises too much.
func (s *Scenario) growth(m Margin) string {
	const rounding = 1e-9
	multiple := float64(m.Value)/s.Rate + rounding
	if multiple < 2 {
		return fmt.Sprintf("%.0f%% more", math.Floor(100*(multiple-1)))
	}
	return fmt.Sprintf("%g times as much", math.Floor(10*multiple)/10)
}

// staysDown reports whether success never returned to normal in the runs at the margin itself.
func (m Margin) staysDown() bool {
	return slices.ContainsFunc(m.Probes, func(probe Probe) bool { return metrics.Value(probe.Size) == m.Value && probe.NeverRecovered })
}

// UnlimitedNote goes with the margins of a scenario that is Unlimited.
const UnlimitedNote = "No upstream has a capacity or a rate limit, so no load or burst can overload one. Give them the real ones' limits to test that."

// notes says how to read the margins of this scenario.
func (s *Scenario) notes() []string {
	var notes []string
	if skipped := slicex.Filter(All, func(m metrics.Metric) bool { return s.Policies[0].Details[m.Name].Status == NotApplicable }); len(skipped) > 0 {
		reasons := slicex.Map(skipped, func(m metrics.Metric) string { return s.Policies[0].Details[m.Name].Reason })
		notes = append(notes, "Some margins do not apply (n/a): "+strings.Join(slicex.Unique(reasons), ". Also, ")+".")
	}
	for _, margin := range All {
		for _, p := range s.Policies {
			if m := p.Details[margin.Name]; m.HoldsAgainAt > 0 {
				notes = append(notes, fmt.Sprintf("More stress passes again: for %s, %q fails at %s but holds at %s%s. The margin is the lower edge.",
					margin.Name, p.Name, sizeText(margin.Name, metrics.Value(m.Failure.At)), sizeText(margin.Name, metrics.Value(m.HoldsAgainAt)),
					text.If(metrics.Value(m.HoldsAgainAt) < m.most(), ", which chance may explain")))
			}
		}
	}
	for _, p := range s.Policies {
		var stopped []string
		for _, margin := range All {
			if p.Details[margin.Name].Status == Stopped {
				stopped = append(stopped, string(margin.Name))
			}
		}
		if len(stopped) > 0 {
			notes = append(notes, fmt.Sprintf("The search for %s ended at a run of %q that the simulator had to stop, so the policy may take more.", text.And(stopped), p.Name))
		}
	}
	slow := slicex.Filter(s.Policies, func(p Policy) bool { return p.Details[SafeLoad].staysDown() })
	if len(slow) > 0 {
		notes = append(notes, fmt.Sprintf("No collapse does not mean a quick recovery. At safe_load, %s had not recovered from the freeze when the run ended.",
			text.And(slicex.Map(slow, func(p Policy) string { return `"` + p.Name + `"` }))))
	}
	if s.Unlimited && s.Traffic != stress.Batch {
		notes = append(notes, UnlimitedNote)
	}
	if len(s.LeftOut) > 0 {
		notes = append(notes, "The search leaves out the scenario's "+text.And(s.LeftOut)+".")
	}
	if s.Traffic == stress.Bursts {
		notes = append(notes, "The load is only bursts, so load and safe_load put a steady rate in their place, and the outage begins with the first.")
	}
	return notes
}

func (s *Scenario) legend() string {
	if s.Runs == 1 {
		return "A figure may come from a single seed, so it has no stated confidence."
	}
	return fmt.Sprintf("Each figure with a range pools at least %d seeds. Those all held at the start of its range and failed at the end, so a typical run's edge lies in it with %s confidence.",
		s.Runs, metrics.Share.Format(metrics.Value(min(math.Floor(1000*s.Confidence), 999)/1000)))
}

// Conclusion is the result in a line.
func (r *Result) Conclusion() string {
	failed := 0
	for i := range r.Scenarios {
		failed += r.Scenarios[i].failed()
	}
	switch {
	case r.Partial:
		return "INTERRUPTED: the results are partial."
	case r.Shard != nil:
		return fmt.Sprintf(`Shard %d/%d: merge all of them with "drover report".`, r.Shard.Index, r.Shard.Count)
	case failed > 0:
		return fmt.Sprintf("FAILED: %d of %s.", failed, text.Counted(r.Judged, "expectation"))
	case r.Judged > 0:
		return fmt.Sprintf("PASSED: %s.", text.Counted(r.Judged, "expectation"))
	}
	return ""
}
