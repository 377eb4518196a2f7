package margins

import (
	"math"
	"time"

	"github.com/drover/drover/internal/margins/report"
	"github.com/drover/drover/internal/spec"
	"github.com/drover/drover/internal/stress"
	"github.com/drover/drover/policies"
	"github.com/drover/drover/reports/metrics"
)

// The lengths of runs, in seconds or in multiples of what they must outlast.
const (
	shortestRun   = 30
	latenciesARun = 40 // so that a load 2% over capacity shows as a backlog
	bucketsARun   = 20 // so that a rate limit's full bucket adds 5% at most
	shortestLead  = 10 // before a freeze, an outage or a burst
	afterAFreeze  = 40
	afterAnEdge   = 20 // after an outage or a burst

	// A run is made no longer for its buckets' sake, and a search goes no higher, than gives about so many calls.
	plentyOfCalls = 300_000
	// failuresInARun is how many calls fail in one run at the edge of the errors margin.
	failuresInARun = 100
	// longestDrain ends the calls that a stress with no end would keep retrying for ever.
	longestDrain = "10m"
)

// dimension returns the stress of a margin other than safe_load, or why it has no meaning here.
func (p *subject) dimension(name metrics.Name) (d dimension, notApplicable string) {
	switch traffic := p.base.Traffic; {
	case name == report.Load && traffic == stress.Closed:
		return d, "the clients wait for each call, so they set their own rate; try --vary load.clients"
	case (name == report.Load || name == report.Burst) && traffic == stress.Batch:
		return d, "a batch sets its own rate; try --vary load.clients"
	case name == report.Slowdown && !p.base.TakesTime():
		return d, p.base.Upstream + " has no latency to multiply"
	}
	return map[metrics.Name]func() dimension{
		report.Load: p.load, report.Errors: p.errors, report.Slowdown: p.slowdown, report.Outage: p.outage, report.Burst: p.burst,
	}[name](), ""
}

// load goes to ten times today's rate, or to twice what the upstreams can serve.
func (p *subject) load() dimension {
	const mostForCapacity = 20_000
	rate := p.base.Rate
	most := max(10*rate, min(2*largestCapacity(p.base), mostForCapacity))
	return dimension{least: stress.Round(rate / 20), start: stress.Round(rate), most: roundUp(most), trial: func(size, sizedFor float64) (*trial, error) {
		length := p.length(sizedFor, p.latency, p.require.callsToSee(30))
		return p.sustained(p.base.Lasting(length).Load(size, length), true)
	}}
}

// largestCapacity is the most attempts a second that any upstream with a limit can serve, or 0 if none has one.
func largestCapacity(base *stress.Base) (largest float64) {
	for _, levels := range base.Scenario.Capacities() {
		if !math.IsInf(levels[0].Rate, 1) {
			largest = max(largest, levels[0].Rate)
		}
	}
	return largest
}

func (p *subject) safeLoad(load float64) dimension {
	least, noCollapse := min(stress.Round(p.base.Rate/20), load), requirements{fixed("collapse == 0")}
	length := p.lead() + wholeSeconds(report.FreezeSeconds+max(afterAFreeze, 10*p.latency, 3*p.bucket))
	return dimension{least: least, start: max(least, stress.Round(load/2)), most: load, mostMatters: true, trial: func(size, _ float64) (*trial, error) {
		return p.trialOf(p.base.Lasting(length).Load(size, length).Freeze(p.lead(), report.FreezeSeconds*time.Second), noCollapse)
	}}
}

// errors needs the longest runs, since its edge is a matter of counting rare failures.
func (p *subject) errors() dimension {
	length := p.length(p.base.Rate, p.latency, p.require.callsToSee(failuresInARun))
	return dimension{least: 0.0001, start: 0.05, most: 1, trial: func(size, _ float64) (*trial, error) {
		return p.sustained(p.base.Lasting(length).Errors(size), p.base.Traffic == stress.Steady)
	}}
}

func (p *subject) slowdown() dimension {
	const least, most = 10, 100
	affordable := plentyOfCalls / (p.base.Rate * p.latency * latenciesARun)
	return dimension{least: 1, start: 2, most: roundUp(min(max(affordable, least), most)), trial: func(size, sizedFor float64) (*trial, error) {
		length := p.length(p.base.Rate, sizedFor*p.latency, p.require.callsToSee(30))
		return p.sustained(p.base.Lasting(length).Slowdown(size), p.base.Traffic == stress.Steady)
	}}
}

// outage adds one call at its start if the traffic might have none due in a short one.
func (p *subject) outage() dimension {
	const shortest, longestAtLeast, longest = 0.1, 60, 600
	sparse := p.base.Traffic == stress.Closed || p.base.Traffic == stress.Steady && p.base.Rate*shortest < 2
	most := roundUp(min(max(plentyOfCalls/3/p.base.Rate, longestAtLeast), longest))
	return dimension{least: shortest, start: 1, most: most, trial: func(size, sizedFor float64) (*trial, error) {
		c := p.base.Lasting(p.lead() + wholeSeconds(sizedFor) + p.tail())
		if sparse {
			c = c.Burst(p.lead(), 1)
		}
		return p.transient(c.Outage(p.lead(), time.Duration(math.Round(size*1e6))*time.Microsecond))
	}}
}

func (p *subject) burst() dimension {
	const mostAtLeast, mostAtMost = 1000, 20_000
	written := float64(p.scenario.Load.LargestBurst())
	most := max(min(max(100*p.base.Rate, mostAtLeast), mostAtMost), min(2*written, spec.PortableOpenCalls/2))
	return dimension{least: 1, start: min(roundUp(p.base.Rate), most/2), most: roundUp(most), whole: true, trial: func(size, _ float64) (*trial, error) {
		return p.transient(p.base.Lasting(p.lead()+p.tail()).Burst(p.lead(), int64(size)))
	}}
}

func (p *subject) trialOf(c stress.Case, require requirements) (*trial, error) {
	s, err := c.Scenario()
	if err != nil {
		return nil, err
	}
	t := newTrial(s, p.policy, require)
	t.series.Variants[0].FixedLimits = true
	return t, nil
}

// sustained returns the trial of a stress that goes on for the whole run.
func (p *subject) sustained(c stress.Case, steady bool) (*trial, error) {
	if p.scenario.Drain == nil {
		c = c.Set("drain", longestDrain)
	}
	t, err := p.trialOf(c, p.require.sustained())
	if err == nil && steady {
		t.watchBacklog()
	}
	return t, err
}

// transient returns the trial of a stress that ends, which is judged on the calls that fall due in it.
func (p *subject) transient(c stress.Case) (*trial, error) {
	t, err := p.trialOf(c, p.require.within(c.Span))
	if err == nil {
		t.focusOn(c.Span)
	}
	return t, err
}

// length is how long a steady load must last to make so many calls and to settle.
func (p *subject) length(rate, latency, calls float64) time.Duration {
	seconds := max(shortestRun, calls/rate, latenciesARun*latency, min(bucketsARun*p.bucket, plentyOfCalls/rate))
	return wholeSeconds(min(roundUp(seconds), spec.MaxDuration.Seconds()))
}

// lead is when a freeze, an outage or a burst begins.
func (p *subject) lead() time.Duration {
	return p.base.Onset(wholeSeconds(max(shortestLead, 3*p.latency)))
}

func (p *subject) tail() time.Duration { return wholeSeconds(max(afterAnEdge, 3*p.latency)) }

// longestBucket is the most seconds of traffic that any rate limit, an upstream's or the policy's, lets through at once.
func (p *subject) longestBucket() (seconds float64) {
	s := p.base.Scenario
	for i := range s.Upstreams {
		if rate, burst := s.RequestLimit(&s.Upstreams[i].Value); rate > 0 {
			seconds = max(seconds, burst/rate)
		}
	}
	for node := range p.policy.Value.Client.Expand().Walk() {
		if limiter, ok := node.Layer.(*policies.Limiter); ok {
			seconds = max(seconds, limiter.Rate.Per.Seconds(), limiter.Tokens.Per.Seconds())
			if limiter.Burst != nil && !limiter.Rate.IsZero() {
				seconds = max(seconds, float64(*limiter.Burst)/limiter.Rate.PerSecond())
			}
		}
	}
	return seconds
}

// roundUp returns the next number of two significant digits.
func roundUp(x float64) float64 {
	unit := math.Pow(10, math.Floor(math.Log10(x))-1)
	return stress.Round(math.Ceil(stress.Round(x/unit)) * unit)
}
