package metrics

import (
	"cmp"
	"slices"

	"github.com/drover/drover/internal/slicex"
)

// System is how the load went through a scenario that has steps or replicas.
// Counts are means over the runs, and times are in seconds.
type System struct {
	// Hops has each pair of a caller and an upstream between which attempts went or should have, the client's first.
	Hops []Hop `json:"hops"`
	// Upstreams are in the scenario's order.
	Upstreams []UpstreamHealth `json:"upstreams"`
}

// Hop is the attempts that one caller sent to one upstream, as that upstream saw them.
type Hop struct {
	From string `json:"from"` // a service, or "" for the client
	To   string `json:"to"`

	Attempts Value `json:"attempts"`
	// Expected is the attempts that the calls would have made here if nothing failed. It is 0 for a fallback's later choices.
	Expected Value `json:"expected"`
	// Repeats would not have been made had nothing failed or been slow.
	Repeats Value `json:"repeats"`
	// Retries are the repeats that this caller made itself, hedges included. The others are passed on from the hops above.
	Retries Value `json:"retries"`
	// Failed got an error, or their caller timed out. One that was cancelled, as the loser of a hedge is, did not fail.
	Failed Value `json:"failed"`
	// Rate is attempts a second, over the length of the load.
	Rate Value `json:"rate"`
	// Latency is from each attempt's arrival to its end, the upstream's own steps included.
	Latency Histogram `json:"latency"`
}

// Amplification is the attempts for each that was expected. It is no data if none was.
func (h *Hop) Amplification() Value { return Divide(h.Attempts, h.Expected) }

// Multiplier is how much this caller's own retries multiplied the load that it was asked to send.
func (h *Hop) Multiplier() Value { return Divide(h.Attempts, h.Attempts-h.Retries) }

// FailureRate is the share of the attempts that failed.
func (h *Hop) FailureRate() Value { return Divide(h.Failed, h.Attempts) }

// Divide is no data where the whole is 0.
func Divide(part, whole Value) Value {
	if whole == 0 {
		return NoData()
	}
	return part / whole
}

// UpstreamHealth is when one upstream of a system gave way, and how its replicas did.
// A failure that only comes from its steps is not its own. The times are those of the first run.
type UpstreamHealth struct {
	Name string `json:"name"`
	// FaultedAt is when injected faults began to meet one attempt in twenty, or no data if they never did.
	FaultedAt Value `json:"faulted_at"`
	// OverloadedAt is when it began to lose one attempt in twenty for lack of capacity, or no data if it never did. Such an
	// attempt was refused by the queue or the rate limit, or its caller left after it had waited in the queue.
	OverloadedAt Value `json:"overloaded_at"`
	// Replicas are in order, from replica 1. An upstream with only one has none.
	Replicas []Replica `json:"replicas,omitempty"`
}

// Replica is what one replica saw. Failed is as in [Hop].
type Replica struct {
	Attempts Value `json:"attempts"`
	Failed   Value `json:"failed"`
	// MeanLatency is from an attempt's arrival to its end, or no data if it got none.
	MeanLatency Value `json:"mean_latency"`
}

func poolSystem(runs []*Summary) *System {
	if runs[0].System == nil {
		return nil
	}
	pooled, n := &System{Upstreams: slices.Clone(runs[0].System.Upstreams)}, Value(len(runs))
	for i := range pooled.Upstreams {
		pooled.Upstreams[i].Replicas = poolReplicas(runs, i)
	}
	for _, run := range runs {
		for _, hop := range run.System.Hops {
			i := slices.IndexFunc(pooled.Hops, func(h Hop) bool { return h.From == hop.From && h.To == hop.To })
			if i < 0 {
				i, pooled.Hops = len(pooled.Hops), append(pooled.Hops, Hop{From: hop.From, To: hop.To})
			}
			sum := &pooled.Hops[i]
			sum.Attempts, sum.Expected, sum.Repeats = sum.Attempts+hop.Attempts, sum.Expected+hop.Expected, sum.Repeats+hop.Repeats
			sum.Retries, sum.Failed, sum.Rate = sum.Retries+hop.Retries, sum.Failed+hop.Failed, sum.Rate+hop.Rate
			sum.Latency = sum.Latency.Merge(hop.Latency)
		}
	}
	for i := range pooled.Hops {
		hop := &pooled.Hops[i]
		for _, figure := range []*Value{&hop.Attempts, &hop.Expected, &hop.Repeats, &hop.Retries, &hop.Failed, &hop.Rate} {
			*figure /= n
		}
	}
	// A hop that only a later run used joins the others of its caller.
	callers := slicex.Map(pooled.Hops, func(h Hop) string { return h.From })
	slices.SortStableFunc(pooled.Hops, func(a, b Hop) int { return cmp.Compare(slices.Index(callers, a.From), slices.Index(callers, b.From)) })
	return pooled
}

func poolReplicas(runs []*Summary, upstream int) []Replica {
	pooled, n := slices.Clone(runs[0].System.Upstreams[upstream].Replicas), Value(len(runs))
	for i := range pooled {
		var attempts, failed, time Value
		for _, run := range runs {
			if replica := run.System.Upstreams[upstream].Replicas[i]; replica.Attempts > 0 {
				attempts, failed, time = attempts+replica.Attempts, failed+replica.Failed, time+replica.Attempts*replica.MeanLatency
			}
		}
		pooled[i] = Replica{Attempts: attempts / n, Failed: failed / n, MeanLatency: Divide(time, attempts)}
	}
	return pooled
}
