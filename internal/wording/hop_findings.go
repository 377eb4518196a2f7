package wording

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/internal/text"
	"github.com/drover/drover/reports/document"
	"github.com/drover/drover/reports/metrics"
)

const (
	// A hop multiplied the load if its caller's own repeats added a quarter to it, and were not just a few.
	leastMultiplier = 1.25
	leastRetries    = 10
	// leastFailures is the share of a hop's attempts that a standing fault must fail for its upstream to have given way.
	leastFailures = 0.05
	// sameOnset is how close, in seconds, two upstreams must give way for neither to be called the first.
	sameOnset = 0.1
)

func multiplies(hop metrics.Hop) bool {
	return hop.Retries >= leastRetries && hop.Multiplier() >= leastMultiplier
}

// hopFindings says where each policy's load multiplied and which upstream gave way first. Policies with the same story share one.
func hopFindings(s *document.Scenario) []string {
	if !hasServices(s) {
		return nil
	}
	stories := groupByWords(inSystem(s), func(p *document.Policy) string { return text.Join("; ", multiplication(p), givingWay(s, p.System)) })
	stories = slicex.Filter(stories, func(story sameWords) bool { return story.words != "" })
	return slicex.Map(stories, func(story sameWords) string { return "With " + namesOf(story.who) + ", " + story.words + "." })
}

func multiplication(p *document.Policy) string {
	hops := slicex.Filter(p.System.Hops, multiplies)
	if len(hops) == 0 {
		return ""
	}
	sentence := "the load multiplied at " + text.Some(slicex.Map(hops, func(hop metrics.Hop) string {
		return hopName(hop) + " (" + timesText(hop.Multiplier()) + ")"
	}))
	// With one such hop, its multiplier already says how large the load became.
	most := slices.MaxFunc(p.System.Hops, func(a, b metrics.Hop) int { return cmp.Compare(a.Amplification(), b.Amplification()) })
	if len(hops) > 1 && !slices.ContainsFunc(hops, func(hop metrics.Hop) bool { return hop.Multiplier() >= most.Amplification() }) && most.Expected > 0 {
		sentence += fmt.Sprintf(", and reached %s at %s", timesText(most.Amplification()), most.To)
	}
	return sentence
}

// givingWay tells of the first upstream that met faults and the first that ran out of capacity, in the order of events.
func givingWay(s *document.Scenario, system *metrics.System) string {
	faulted, faultedAt := earliest(system, func(u metrics.UpstreamHealth) (float64, bool) { return timedFaultOnset(s, u) })
	standing, _ := earliest(system, func(u metrics.UpstreamHealth) (float64, bool) {
		_, timed := timedFaultOnset(s, u)
		return 0, !timed && failsThroughout(system, u)
	})
	// Errors that were there all along must not hide the outage that the scenario is about.
	var background string
	if len(faulted) == 0 {
		faulted, faultedAt = standing, 0
	} else if len(standing) > 0 {
		background = "apart from " + text.Some(standing) + ", which met injected faults throughout, "
	}
	overloaded, overloadedAt := earliest(system, func(u metrics.UpstreamHealth) (float64, bool) { return float64(u.OverloadedAt), u.OverloadedAt.Known() })
	var sentence string
	switch {
	case len(overloaded) > 0 && (len(faulted) == 0 || overloadedAt < faultedAt):
		sentence = fmt.Sprintf("the first to give way %s, out of capacity at %s", wasOrWere(overloaded), onsetText(overloadedAt))
	case len(faulted) > 0:
		sentence = fmt.Sprintf("the first to give way %s, to injected faults at %s", wasOrWere(faulted), onsetText(faultedAt))
		if len(overloaded) > 0 {
			sentence += fmt.Sprintf(", and then %s ran out of capacity at %s", text.Some(overloaded), onsetText(overloadedAt))
		}
	default:
		return ""
	}
	return background + sentence + text.If(s.Runs > 1, " (in the first run)")
}

func wasOrWere(names []string) string {
	if len(names) > 1 {
		return "were " + text.Some(names)
	}
	return "was " + names[0]
}

// onsetText rounds to a step of the finest chart.
func onsetText(seconds float64) string { return timeText(math.Round(seconds*10) / 10) }

// timedFaultOnset is when a timed fault began to tell at an upstream. The first second in which a standing
// fault meets many attempts is only chance, so it never counts before a timed fault's start.
func timedFaultOnset(s *document.Scenario, u metrics.UpstreamHealth) (at float64, found bool) {
	at = math.Inf(1)
	for _, w := range s.Windows {
		if u.FaultedAt.Known() && !w.IsBurst() && w.Upstream == u.Name && !(u.FaultedAt > w.Until) {
			at, found = min(at, max(w.From, float64(u.FaultedAt))), true
		}
	}
	return at, found
}

// failsThroughout reports whether a standing fault told at an upstream from the start.
func failsThroughout(system *metrics.System, u metrics.UpstreamHealth) bool {
	return u.FaultedAt < 1 && slices.ContainsFunc(system.Hops, func(hop metrics.Hop) bool { return hop.To == u.Name && hop.FailureRate() >= leastFailures })
}

// earliest names the upstream with the first onset, and those too close behind it to tell apart.
func earliest(system *metrics.System, onset func(metrics.UpstreamHealth) (float64, bool)) (names []string, first float64) {
	first = math.Inf(1)
	for _, u := range system.Upstreams {
		if at, found := onset(u); found {
			first = min(first, at)
		}
	}
	for _, u := range system.Upstreams {
		if at, found := onset(u); found && at <= first+sameOnset {
			names = append(names, u.Name)
		}
	}
	return names, first
}
