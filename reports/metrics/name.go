// Package metrics holds the types of the figures in a results document.
//
// A [Summary] is the figures of one policy. Its [Values] are keyed by [Name], and a [Value] is a
// number in the metric's [Unit], or no data. [Summary.Figure] also tells whether a value is only a lower bound.
package metrics

import "strings"

// Name is the name of a figure in results files and expectations, such as "p99" or "outcome(503)".
type Name string

// The metrics, which docs/metrics.md defines. [Outcome] and [Answers] name a figure only with [Name.Of].
const (
	Calls             Name = "calls"
	Succeeded         Name = "succeeded"
	Degraded          Name = "degraded"
	Failed            Name = "failed"
	SuccessRate       Name = "success_rate"
	Downtime          Name = "downtime"
	P50               Name = "p50"
	P90               Name = "p90"
	P95               Name = "p95"
	P99               Name = "p99"
	P999              Name = "p999"
	Max               Name = "max"
	OKP50             Name = "ok_p50"
	OKP90             Name = "ok_p90"
	OKP95             Name = "ok_p95"
	OKP99             Name = "ok_p99"
	OKP999            Name = "ok_p999"
	OKMax             Name = "ok_max"
	TTFTP50           Name = "ttft_p50"
	TTFTP99           Name = "ttft_p99"
	Attempts          Name = "attempts"
	Amplification     Name = "amplification"
	PeakAmplification Name = "peak_amplification"
	PeakRPS           Name = "peak_rps"
	PeakRetryRPS      Name = "peak_retry_rps"
	PeakInflight      Name = "peak_inflight"
	PeakOpenCalls     Name = "peak_open_calls"
	Wasted            Name = "wasted"
	EarlyRetries      Name = "early_retries"
	Cost              Name = "cost"
	Elapsed           Name = "elapsed"
	Outcome           Name = "outcome"
	Answers           Name = "answers"
	BreakerOpens      Name = "breaker_opens"
	FalseOpens        Name = "false_opens"
	TimeToOpen        Name = "time_to_open"
	TimeToClose       Name = "time_to_close"
	Recovery          Name = "recovery"
	LatencyRecovery   Name = "latency_recovery"
	Herd              Name = "herd"
	Storm             Name = "storm"
	Collapse          Name = "collapse"
	FutileRetries     Name = "futile_retries"
	InstantRetries    Name = "instant_retries"
)

// Of narrows [Outcome] or [Answers] to one outcome, as in "outcome(503)".
func (n Name) Of(outcome string) Name { return n + "(" + Name(outcome) + ")" }

// split is the reverse of [Name.Of]. The outcome is empty if there is none.
func (n Name) split() (metric Name, outcome string) {
	before, after, _ := strings.Cut(string(n), "(")
	return Name(before), strings.TrimSuffix(after, ")")
}
