package wording

import (
	"fmt"
	"math"
	"slices"

	"github.com/drover/drover/internal/text"
	"github.com/drover/drover/reports/document"
	"github.com/drover/drover/reports/metrics"
)

func explainHerd(p *document.Policy) (meaning, evidence string) {
	wave := p.Evidence.Herd
	if wave == nil {
		return "attempts that had waited came back together in a wave (peak_rps " + figureText(p, metrics.PeakRPS) + ")", ""
	}
	meaning, what := "its retries came back together in a wave", "retries"
	remedy := "jitter: full with a longer base_delay, and jitter on any Retry-After"
	if wave.Held {
		meaning, what = "calls that its limiter had held back were released together in a wave", "held calls"
		remedy = "a limiter that paces calls evenly, with a small burst"
	}
	return meaning, fmt.Sprintf("At %s%s, %d %s arrived within %s%s; the busiest whole second nearby had %s. The usual remedy is %s.",
		timeText(wave.At), inRun(p, wave.Run), wave.Attempts, what, timeText(wave.Length), chartedSpike(p, wave),
		text.Counted(int(wave.CallRate), "call"), remedy)
}

// chartedSpike gives the height at which a wave of retries is drawn. A chart's steps are fixed, so they may split the wave.
func chartedSpike(p *document.Policy, wave *metrics.Wave) string {
	if wave.Held || wave.Run > 0 || !hasTimeline(p) {
		return ""
	}
	var height int64
	for _, seen := range p.Timeline.Upstreams {
		for step, rate := range seen.PeakRetryRPS {
			if from := float64(step) * p.Timeline.Step; from < wave.At+wave.Length && from+p.Timeline.Step > wave.At-wave.Length {
				height = max(height, rate)
			}
		}
	}
	return text.If(height > 0, ", which is charted as a spike of "+rateText(float64(height))+" in retries")
}

func explainStorm(p *document.Policy) (meaning, evidence string) {
	const multiplied = "repeats multiplied the load on an upstream"
	meaning = fmt.Sprintf("%s, to %s attempts for each call at the worst (peak_amplification)", multiplied, figureText(p, metrics.PeakAmplification))
	switch peak := p.Metrics.Get(metrics.PeakAmplification); {
	case !peak.Known():
		meaning = fmt.Sprintf("%s (amplification %s over the whole run)", multiplied, figureText(p, metrics.Amplification))
	case p.HasServices() && peak < leastMultiplier:
		meaning = multiplied + ", although the total over all the upstreams does not show it"
	case p.HasServices():
		meaning = fmt.Sprintf("%s; at the worst, all the upstreams together got %s× the attempts that they would if nothing failed (peak_amplification)",
			multiplied, figureText(p, metrics.PeakAmplification))
	}
	if worst := p.Evidence.Storm; worst != nil {
		evidence = stormEvidence(p, *worst)
	}
	return meaning, evidence
}

// stormEvidence gives counts, since a mean rate can be far below the spike that a chart shows.
func stormEvidence(p *document.Policy, t metrics.Traffic) string {
	count := func(rate float64) string {
		return metrics.Count.Format(metrics.Value(math.Round(rate * (t.Until - t.From))))
	}
	if p.HasServices() {
		return fmt.Sprintf("%s, %s attempts arrived at %s (%s on average), where %s would have if nothing failed. The usual remedy is to retry at one hop only, with a budget.",
			spanText(p, t), count(t.AttemptRate), t.Upstream, rateText(t.AttemptRate), count(t.CallRate))
	}
	return fmt.Sprintf("%s, %s calls were made and %s attempts arrived (%s on average). The usual remedy is a retry budget, or fewer retries or hedges.",
		spanText(p, t), count(t.CallRate), count(t.AttemptRate), rateText(t.AttemptRate))
}

// ownLoad names an overload's CallRate, which behind a service is not a rate of calls.
func ownLoad(p *document.Policy) string {
	if p.HasServices() {
		return "needed attempts"
	}
	return "calls"
}

func explainCollapse(p *document.Policy) (meaning, evidence string) {
	if o := p.Evidence.Collapse; o != nil {
		evidence = fmt.Sprintf("%s, %s of calls succeeded. The %s at %s fitted the %s that %s can serve, but attempts at %s did not. "+
			"The usual remedy is a retry budget or a breaker.", spanText(p, o.Traffic), metrics.Share.Format(metrics.Value(o.SuccessRate)),
			ownLoad(p), rateText(o.CallRate), rateText(o.Capacity), o.Upstream, rateText(o.AttemptRate))
	}
	return "repeats kept an overload going, and most calls failed from that and not from any injected fault", evidence
}

// overloadFindings has one finding for each upstream that the calls alone overloaded, with the first such policy's evidence.
func overloadFindings(s *document.Scenario) []finding {
	var findings []finding
	var upstreams []string
	for _, p := range s.EachPolicy() {
		o := p.Evidence.Overloaded
		if o == nil || !p.Metrics.Get(metrics.Collapse).Known() || slices.Contains(upstreams, o.Upstream) {
			continue
		}
		upstreams = append(upstreams, o.Upstream)
		findings = append(findings, finding{
			Text: "The upstream " + o.Upstream + " was overloaded: the calls alone were more than it can serve, so no policy is to blame for that.",
			Evidence: fmt.Sprintf("%s, %s came at %s against a capacity of %s, and %s succeeded with %s. The usual remedy is more capacity or fewer calls.",
				spanText(p, o.Traffic), ownLoad(p), rateText(o.CallRate), rateText(o.Capacity), metrics.Share.Format(metrics.Value(o.SuccessRate)), named(p)),
		})
	}
	return findings
}

// shortRunWarnings names each rate limit that was exceeded throughout, but whose initial allowance outlasted the run.
func shortRunWarnings(s *document.Scenario) []string {
	var warnings []string
	for _, upstream := range s.Upstreams {
		limit := upstream.RateLimit
		if limit == nil || s.Duration == 0 || s.Engine == document.Mock || s.Partial {
			continue
		}
		for _, p := range s.EachPolicy() {
			values, allowed := p.Upstreams[upstream.Name], limit.Rate*s.Duration
			attempts := float64(values.Get(metrics.Attempts))
			// Attempts that a fault turned away took nothing from the limit. An excess within 3 standard deviations may be chance.
			excess := float64(values.Get(metrics.Answers.Of("ok"))) - allowed
			if values.Get(metrics.Answers.Of("429")) != 0 || excess <= 3*math.Sqrt(allowed) || excess > limit.Burst {
				continue
			}
			warnings = append(warnings, fmt.Sprintf(
				"TOO SHORT: the run ended before the rate limit's bucket at %s emptied. %s sent %s against a limit of %s, "+
					"so at this pace 429s would begin after about %s. Set a duration several times that long.",
				upstream.Name, named(p), rateText(attempts/s.Duration), rateText(limit.Rate), timeText(math.Round(limit.Burst*s.Duration/excess))))
			break
		}
	}
	return warnings
}

func rateText(perSecond float64) string { return metrics.PerSecond.Format(metrics.Value(perSecond)) }

func spanText(p *document.Policy, t metrics.Traffic) string {
	return "From " + timeText(t.From) + " to " + timeText(t.Until) + inRun(p, t.Run)
}

// inRun names any run but the first, which is the one that charts show.
func inRun(p *document.Policy, run int) string {
	if run <= 0 || run >= len(p.Runs) {
		return ""
	}
	return fmt.Sprintf(" in the run with seed %d, which is not charted", p.Runs[run].Seed)
}
