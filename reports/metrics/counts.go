package metrics

// Counts is what mock upstreams have seen of an outside client, since the start or the last reset.
// The figures that need calls are no data while attempts cannot be matched to calls.
type Counts struct {
	// Elapsed is the seconds since the first attempt.
	Elapsed        float64 `json:"elapsed"`
	Attempts       int64   `json:"attempts"`
	Calls          Value   `json:"calls"`
	EarlyRetries   Value   `json:"early_retries"`
	FutileRetries  Value   `json:"futile_retries"`
	InstantRetries Value   `json:"instant_retries"`
	// Unserved counts the requests that were no attempts, because the mock has no such route or the body was too large.
	Unserved int64 `json:"unserved"`
	// NoData gives the reason for each figure that is no data.
	NoData    map[Name]string           `json:"no_data,omitempty"`
	Upstreams map[string]UpstreamCounts `json:"upstreams"`
}

// UpstreamCounts is one upstream's part of [Counts].
type UpstreamCounts struct {
	Attempts int64 `json:"attempts"`
	InFlight int64 `json:"in_flight"`
	Queued   int64 `json:"queued"`
	// Answers has the attempts that have ended, by outcome.
	Answers map[string]int64 `json:"answers"`
}
