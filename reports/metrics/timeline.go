package metrics

// Timeline is a run in steps of equal length, from 0. All its series are equally long.
type Timeline struct {
	Step float64 `json:"step"` // seconds

	// Of the calls that fell due in each step. Latencies are of successes, within 7%.
	Calls     []int64 `json:"calls"`
	Succeeded []int64 `json:"succeeded"`
	OKP50     []Value `json:"ok_p50"`
	OKP99     []Value `json:"ok_p99"`

	// OpenCalls had fallen due and not yet ended at the end of each step. Older results lack it.
	OpenCalls []int64 `json:"open_calls,omitempty"`

	Upstreams map[string]UpstreamTimeline `json:"upstreams"`

	// The most breakers of the fleet in that state during each step. Absent if the policy has none.
	BreakersOpen     []int64 `json:"breakers_open,omitempty"`
	BreakersHalfOpen []int64 `json:"breakers_half_open,omitempty"`
}

// UpstreamTimeline is what one upstream saw.
type UpstreamTimeline struct {
	FirstTries []int64 `json:"first_tries"` // attempts that arrived in each step
	Repeats    []int64 `json:"repeats"`
	// The busiest whole tenth of a second of each step, as a rate a second, so that a spike shows however long the step.
	PeakRPS      []int64 `json:"peak_rps"`
	PeakRetryRPS []int64 `json:"peak_retry_rps"`
	Queue        []int64 `json:"queue"` // the most that waited during each step
	// Served counts the calls due in each step that succeeded here. A lone upstream and older results lack it.
	Served []int64 `json:"served,omitempty"`
}
