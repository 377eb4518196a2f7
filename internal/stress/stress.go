package stress

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/drover/drover/internal/dist"
	"github.com/drover/drover/internal/spec"
	"github.com/drover/drover/internal/units"
	"github.com/drover/drover/mockupstream"
	"github.com/drover/drover/reports/metrics"
	"github.com/drover/drover/scenarios"
)

// Case is a base under some stress. Each method returns a changed copy, so stresses can be combined.
type Case struct {
	// Span holds the calls that fall due in an outage, a freeze or a burst. It is zero for a stress that lasts.
	Span metrics.Scope

	base    *Base
	changes []string
}

// Lasting returns the base under no stress, with a load of the given length. A batch keeps its own
// length, and so does a load of bursts.
func (b *Base) Lasting(length time.Duration) Case {
	c := Case{base: b, changes: b.changes}
	if b.Traffic == Batch || b.Traffic == Bursts {
		return c
	}
	return c.Set("duration", seconds(length))
}

// Onset is when a stress that ends should begin, to be sure of calls to meet. Traffic that goes on is first left calm for so long.
func (b *Base) Onset(calm time.Duration) time.Duration {
	switch b.Traffic {
	case Batch:
		return 0
	case Bursts:
		return slices.MinFunc(b.Scenario.Load.Bursts, func(x, y spec.Burst) int { return cmp.Compare(x.At, y.At) }).At.Std()
	}
	return calm
}

// Changes returns the values of --set that turn the original scenario into the case.
func (c Case) Changes() []string { return c.changes }

// Scenario reads the case.
func (c Case) Scenario() (*scenarios.Scenario, error) { return c.base.original.With(c.changes...) }

// Set makes one more change, in place of any earlier one to the same path.
func (c Case) Set(path, value string) Case {
	others := slices.DeleteFunc(slices.Clone(c.changes), func(change string) bool { return strings.HasPrefix(change, path+"=") })
	c.changes = slices.Concat(others, []string{path + "=" + value})
	return c
}

// Load makes calls fall due at a steady rate for the given time. It is not for a closed loop or a batch.
func (c Case) Load(rate float64, length time.Duration) Case {
	if c.base.Traffic == Bursts {
		c = c.Set("load.bursts", "[]")
		if c.base.original.Load.Calls != nil {
			c = c.Set("load.calls", "null")
		}
	}
	return c.Set("duration", seconds(length)).Set("load.rate", perSecond(rate))
}

// Errors makes a share of the attempts get 503 at random.
func (c Case) Errors(share float64) Case { return c.with(unavailable(share)) }

// Outage makes every attempt get 503 for a time.
func (c Case) Outage(from, length time.Duration) Case { return c.timed(unavailable(1), from, length) }

// Freeze holds every attempt for a time, and then lets them all in.
func (c Case) Freeze(from, length time.Duration) Case {
	return c.timed(mockupstream.Fault{Kind: mockupstream.Freeze, Probability: 1}, from, length)
}

// Burst makes calls fall due at one instant. It is not for a batch.
func (c Case) Burst(at time.Duration, calls int64) Case {
	c.Span = metrics.Scope{From: at, Until: at + time.Millisecond}
	if c.base.Traffic == Bursts && c.base.original.Load.Calls != nil {
		c = c.Set("load.calls", "null")
	}
	return c.Set("load.bursts", fmt.Sprintf("[{at: %s, calls: %d}]", seconds(at), calls))
}

// Slowdown multiplies the time that the upstream takes to serve an attempt: its latency and its time for tokens.
func (c Case) Slowdown(multiple float64) Case {
	upstream := c.upstream()
	for i, delay := range []dist.Delay{upstream.Latency, upstream.PromptDelay, upstream.TokenDelay} {
		if !delay.IsZero() {
			c = c.Set(c.path([]string{"latency", "prompt_delay", "token_delay"}[i]), scaled(delay, multiple))
		}
	}
	return c
}

// TakesTime reports whether the upstream has any time that [Case.Slowdown] could multiply.
func (b *Base) TakesTime() bool {
	upstream := b.Scenario.Upstreams.Find(b.Upstream)
	return !upstream.Latency.IsZero() || !upstream.PromptDelay.IsZero() || !upstream.TokenDelay.IsZero()
}

func (c Case) upstream() *mockupstream.Config { return c.base.Scenario.Upstreams.Find(c.base.Upstream) }

func (c Case) path(key string) string { return "upstreams." + c.base.Upstream + "." + key }

func (c Case) timed(fault mockupstream.Fault, from, length time.Duration) Case {
	c.Span = metrics.Scope{From: from, Until: from + length}
	fault.From, fault.Until = units.Duration(from), new(units.Duration(from+length))
	return c.with(fault)
}

// with puts a fault before the standing ones, in place of the fault of any earlier stress.
func (c Case) with(fault mockupstream.Fault) Case {
	return c.Set(c.path("faults"), faultList(slices.Concat([]mockupstream.Fault{fault}, c.upstream().Faults)))
}

func unavailable(share float64) mockupstream.Fault {
	return mockupstream.Fault{Status: http.StatusServiceUnavailable, Probability: units.Share(share)}
}
