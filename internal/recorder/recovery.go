package recorder

import (
	"slices"
	"sort"
	"time"

	"github.com/drover/drover/reports/metrics"
)

const (
	groupLength    = time.Second
	groupCalls     = 50
	leastBaseline  = 10
	successMargin  = 0.05
	chanceMargin   = 3 // standard errors
	latencyFactor  = 2
	latencyAllowed = time.Millisecond // so that next to nothing doubling is no slowdown
)

// group is calls that fell due one after another.
type group struct {
	start       time.Duration
	calls, open int
	succeeded   int
	latencies   []time.Duration // of those that succeeded, until the group is condensed
	median      time.Duration   // the lower one, once it is
}

// condense keeps all that is needed of the latencies, so that groups which wait behind a call that hangs take little room.
func (g *group) condense() {
	if len(g.latencies) > 0 {
		slices.Sort(g.latencies)
		g.median, g.latencies = g.latencies[(len(g.latencies)-1)/2], nil
	}
}

// halfWithin reports whether any call succeeded, and at least half of those that did took no longer than limit.
func (g *group) halfWithin(limit time.Duration) bool {
	if g.latencies == nil {
		return g.succeeded > 0 && g.median <= limit
	}
	within := 0
	for _, latency := range g.latencies {
		if latency <= limit {
			within++
		}
	}
	return 2*within >= g.succeeded
}

// recovery compares the calls after the disturbances with those before them.
type recovery struct {
	disturbed *Window

	before struct {
		calls, open, succeeded int
		latencies              histogramBuilder
		median                 time.Duration
	}
	pending []group
	lastDue time.Duration // calls that are due at one instant share a group
	judged  int

	healthy    healthyRun
	quick      bool // whether the last group was about as quick as the calls before
	quickSince time.Duration
}

func (r *recovery) callDue(due time.Duration) {
	switch {
	case r.disturbed == nil:
	case due < r.disturbed.From:
		r.before.calls++
		r.before.open++
	case due >= r.disturbed.Until:
		last := len(r.pending) - 1
		switch {
		case last < 0:
			r.pending = append(r.pending, group{start: r.disturbed.Until})
		case r.pending[last].calls >= groupCalls && due >= r.pending[last].start+groupLength && due > r.lastDue:
			r.pending = append(r.pending, group{start: due})
			// The last two groups wait, since a short last one joins its neighbour.
			for len(r.pending) > 2 && r.pending[0].open == 0 && r.before.open == 0 {
				r.judgeFirst()
			}
			r.condenseIfEnded(len(r.pending) - 3)
		}
		g := &r.pending[len(r.pending)-1]
		g.calls++
		g.open++
		r.lastDue = due
	}
}

func (r *recovery) callEnded(due, latency time.Duration, succeeded bool) {
	switch {
	case r.disturbed == nil:
	case due < r.disturbed.From:
		r.before.open--
		if succeeded {
			r.before.succeeded++
			r.before.latencies.add(latency, fine)
		}
	case due >= r.disturbed.Until:
		i := max(0, sort.Search(len(r.pending), func(i int) bool { return r.pending[i].start > due })-1)
		g := &r.pending[i]
		g.open--
		if succeeded {
			g.succeeded++
			g.latencies = append(g.latencies, latency)
		}
		r.condenseIfEnded(i)
	}
}

// condenseIfEnded leaves alone the last two groups, which may yet be joined, and the first few, which will soon be judged.
func (r *recovery) condenseIfEnded(i int) {
	const soonJudged = 16
	if i >= soonJudged && i < len(r.pending)-2 && r.pending[i].open == 0 {
		r.pending[i].condense()
	}
}

func (r *recovery) baseline() proportion { return proportion{r.before.calls, r.before.succeeded} }

// judgeFirst takes the oldest group off the list, and extends or breaks each run of healthy groups.
func (r *recovery) judgeFirst() {
	g, before := &r.pending[0], &r.before
	if r.judged == 0 && before.succeeded > 0 {
		before.median = time.Duration(float64(before.latencies.histogram().Percentile(0.5)) * float64(time.Second))
	}
	r.judged++
	own := proportion{g.calls, g.succeeded}
	// A group in which nothing works is not put down to chance, however small it is.
	dead := own.succeeded == 0 && g.calls*before.succeeded > chanceMargin*before.calls
	if dead || own.fallsShort(r.baseline(), successMargin) {
		r.healthy = healthyRun{}
	} else {
		r.healthy.add(g.start, own)
	}

	wasQuick := r.quick
	r.quick = g.halfWithin(max(latencyFactor*before.median, before.median+latencyAllowed))
	if r.quick && !wasQuick {
		r.quickSince = g.start
	}
	*g = group{}
	r.pending = r.pending[1:]
}

// finish sets both recoveries, and for each that is no data, why.
func (r *recovery) finish(values metrics.Values, why map[metrics.Name]string) {
	if last := len(r.pending) - 1; last > 0 && r.pending[last].calls < groupCalls {
		joined := &r.pending[last-1]
		joined.calls += r.pending[last].calls
		joined.succeeded += r.pending[last].succeeded
		joined.latencies = append(joined.latencies, r.pending[last].latencies...)
		r.pending = r.pending[:last]
	}
	for len(r.pending) > 0 {
		r.judgeFirst()
	}
	set := func(name metrics.Name, at time.Duration, recovered bool) {
		values[name] = metrics.NoData()
		switch {
		case r.disturbed == nil:
			why[name] = metrics.NoDisturbance
		case r.before.calls < leastBaseline:
			why[name] = metrics.TooFewBefore
		case r.judged == 0:
			why[name] = metrics.NoneAfter
		case r.before.succeeded == 0:
			why[name] = metrics.NoSuccess
		case !recovered:
			why[name] = metrics.NeverRecovered
		default:
			values[name] = metrics.Value((at - r.disturbed.Until).Round(time.Microsecond).Seconds())
		}
	}
	at, recovered := r.healthy.recoveredAt(r.baseline())
	set(metrics.Recovery, at, recovered)
	set(metrics.LatencyRecovery, r.quickSince, r.quick)
}
