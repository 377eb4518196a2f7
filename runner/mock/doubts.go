package mock

import (
	"slices"
	"strings"

	"github.com/drover/drover/reports/metrics"
)

// fact is something about a client's calls that the upstreams may be unable to tell.
type fact uint8

const (
	callCount fact = iota // how many calls there were
	repeats               // which attempts were not a call's first
	pairing               // which call each of those belongs to
	earliness
	futility
	instancy
	facts
)

var everyTie = []fact{callCount, repeats, pairing, earliness, futility, instancy}

const (
	naming = "send a header X-Drover-Call that is the same in all of a call's attempts"
	remedy = "; " + naming
)

// Why a figure is no data.
const (
	whyInFlight   = "identical requests were in flight at once, which may be new calls or hedges" + remedy
	whyReused     = "a request that had failed came again, which may be a retry or a new call, as the client does not give each call a body of its own" + remedy
	whyNewIDs     = "a request that had failed came again under a new request id, which may be a retry or a new call" + remedy
	whySharedID   = "one request id was used by what may be several calls" + remedy
	whyMixed      = "several calls with the same body were waiting when a retry came, so it is not known whose it was" + remedy
	whyOrphan     = "a retry came whose earlier attempt the upstream had not seen fail" + remedy
	whyFallback   = "requests failed, and those to another upstream may be fallbacks or new calls" + remedy
	whyShut       = "a port was shut for a refuse or connect_hang fault, so the attempts of that time could not be seen"
	whyForgotten  = "too many calls had failed or were in flight at once to remember them all"
	whyNoAttempts = "no attempt reached the mock"
	whyClientOnly = "only the client can know it"
)

// doubts holds, for each fact, the first reason why it is not known.
type doubts [facts]string

func (d *doubts) raise(about []fact, why string) {
	for _, f := range about {
		if d[f] == "" {
			d[f] = why
		}
	}
}

var needs = map[metrics.Name]fact{
	"calls": callCount, "succeeded": callCount, "degraded": callCount, "failed": callCount,
	"success_rate": callCount, "amplification": callCount, "outcome(ok)": callCount,
	"herd": repeats, "peak_retry_rps": repeats,
	"storm": pairing, "collapse": pairing,
	"early_retries": earliness, "futile_retries": futility, "instant_retries": instancy,
}

// clientOnly are the metrics that count what never reaches an upstream, such as a call that a breaker refused.
var clientOnly = []metrics.Name{"peak_open_calls", "breaker_opens", "false_opens", "time_to_open", "time_to_close", "recovery", "latency_recovery"}

// about says why a metric, such as "p99" or "outcome(503)", is not known. It is "" if it is.
func (d *doubts) about(name metrics.Name) string {
	if f, listed := needs[name]; listed {
		return d[f]
	}
	switch {
	case slices.Contains(clientOnly, name):
		return whyClientOnly
	case metrics.Lookup(name).IsPercentile() || strings.HasPrefix(string(name), "outcome("):
		return d[pairing]
	}
	return ""
}

// erase turns each figure that would be a guess into no data, and says why.
func (d *doubts) erase(summary *metrics.Summary, wanted []metrics.Ref) {
	summary.Breakers = nil
	for _, values := range summary.Upstreams {
		d.eraseFrom(values, summary.Answers)
	}
	d.eraseFrom(summary.Metrics, summary.Answers)
	for _, values := range summary.Spans {
		d.eraseFrom(values, summary.Answers)
		// A span holds the attempts of the calls that began in it.
		for name := range values {
			if d[pairing] != "" {
				values[name] = metrics.NoData()
			}
		}
	}
	for name := range summary.Metrics {
		if why := d.about(name); why != "" {
			summary.NoData[name] = why
		}
	}
	for _, ref := range wanted {
		why := d.about(metrics.Name(metrics.Ref{Metric: ref.Metric, Outcome: ref.Outcome}.String()))
		if why == "" && ref.Scope.Until > 0 {
			why = d[pairing]
		}
		if why != "" {
			summary.NoData[metrics.Name(ref.String())] = why
		}
	}
	if d[pairing] != "" {
		summary.Histograms = nil
		d.eraseTimeline(summary.Timeline)
	}
}

func (d *doubts) eraseFrom(values, answers metrics.Values) {
	// An outcome that is left out reads as 0, yet a call may have ended with any answer that was given.
	if _, hasCalls := values["calls"]; hasCalls {
		for answer := range answers {
			if name := metrics.Outcome.Of(string(answer)); d.about(name) != "" {
				values[name] = metrics.NoData()
			}
		}
	}
	for name := range values {
		if d.about(name) != "" {
			values[name] = metrics.NoData()
		}
	}
}

// eraseTimeline leaves the load. If repeats cannot be told from first tries, it is all under the latter.
func (d *doubts) eraseTimeline(t *metrics.Timeline) {
	clear(t.Calls)
	clear(t.Succeeded)
	clear(t.OpenCalls)
	for _, upstream := range t.Upstreams {
		clear(upstream.Served)
	}
	for step := range t.Calls {
		t.OKP50[step], t.OKP99[step] = metrics.NoData(), metrics.NoData()
	}
	if d[repeats] == "" {
		return
	}
	for _, upstream := range t.Upstreams {
		for step, count := range upstream.Repeats {
			upstream.FirstTries[step] += count
		}
		clear(upstream.Repeats)
		clear(upstream.PeakRetryRPS)
	}
}
