package loadgen

import (
	"math"
	"time"

	"github.com/drover/drover/internal/draw"
	"github.com/drover/drover/internal/replay"
	"github.com/drover/drover/internal/spec"
	"github.com/drover/drover/internal/timerheap"
	"github.com/drover/drover/policies"
	"github.com/drover/drover/scenarios"
)

// arrivals turns a rate that changes over time into due times. It steps through
// the expected number of calls so far, by 1 or by an exponential draw, and finds
// the time at which the rate has made that many.
type arrivals struct {
	segments []spec.Segment
	poisson  bool
	key      draw.Key
	trace    *replay.Trace // if set, its own times take the place of the rate

	made     uint64
	position float64 // expected calls since the start of segments[0]
	span     float64 // all the expected calls of segments[0]
}

func newArrivals(scenario *scenarios.Scenario, key draw.Key) arrivals {
	segments := scenario.Segments()
	return arrivals{segments: segments, span: segments[0].Calls(), poisson: scenario.Load.Arrival == spec.Poisson, key: key, trace: scenario.Trace}
}

// next returns the next due time, or timerheap.Never.
func (a *arrivals) next() time.Duration {
	if a.trace != nil {
		return a.nextOfTrace()
	}
	if a.poisson {
		a.position += a.key.With(a.made).Exponential()
	} else if a.made > 0 {
		a.position++
	}
	a.made++
	// Rounding must not add a call at the very end: 0.1/s for 30s is three, not four.
	const rounding = 1 - 1e-13
	for a.position >= a.span*rounding {
		if len(a.segments) == 1 {
			return timerheap.Never
		}
		a.position, a.segments = max(0, a.position-a.span), a.segments[1:]
		a.span = a.segments[0].Calls()
	}
	g := &a.segments[0]
	var seconds float64
	switch {
	case g.Start == g.End:
		seconds = a.position / g.Start
	case a.position > 0:
		slope := (g.End - g.Start) / (g.Until - g.From).Seconds()
		seconds = 2 * a.position / (g.Start + math.Sqrt(max(0, g.Start*g.Start+2*slope*a.position)))
	}
	return min(g.From+time.Duration(seconds*float64(time.Second)+0.5), g.Until-1)
}

func (a *arrivals) nextOfTrace() time.Duration {
	a.made++
	if a.made > uint64(a.trace.Len()) {
		return timerheap.Never
	}
	if due := a.traced().At; due < a.segments[len(a.segments)-1].Until {
		return due
	}
	return timerheap.Never
}

// traced returns the request of the trace whose time next gave last.
func (a *arrivals) traced() replay.Request { return a.trace.Request(int(a.made - 1)) }

// resize gives a request the sizes that the trace has for that call.
func (a *arrivals) resize(request *policies.Request) {
	if a.trace != nil && a.trace.HasPrompts {
		request.PromptTokens = int64(a.traced().PromptTokens)
	}
	if a.trace != nil && a.trace.HasOutputs {
		request.OutputTokens = int64(max(1, a.traced().OutputTokens))
	}
}
