package recorder

import (
	"maps"
	"slices"
	"time"

	"github.com/drover/drover/internal/facts"
	"github.com/drover/drover/policies"
	"github.com/drover/drover/reports/metrics"
)

// Forwarding is how far an attempt at a proxy got with the real service.
type Forwarding uint8

// How far an attempt gets.
const (
	NotForwarded Forwarding = iota
	Forwarded               // and the response has not ended
	Broken                  // an injected fault broke a response that was good until then
	Answered                // the response ended, or failed, by itself
)

// Real is the real service's part in an attempt at a proxy.
type Real struct {
	Forwarding Forwarding
	// Chunks counts a stream's chunks of content.
	Chunks int64
	// Latency is the time to a stream's first content, or else to the end of the response.
	Latency time.Duration
	// ChunkGap is the mean time between a stream's chunks of content, or 0 if it had fewer than two.
	ChunkGap time.Duration
	// RetryAfter is the hint of a failure, or 0.
	RetryAfter time.Duration
}

// proxied counts the attempts at one proxy.
type proxied struct {
	counts                        metrics.Proxied
	whole, firstContent, chunkGap histogramBuilder
	failures                      map[string]*failureShape
}

// failureShape builds a metrics.FailureShape.
type failureShape struct {
	midStream, chunks int64
	delay, retryAfter histogramBuilder
}

func (p *proxied) addFailure(outcome string, part *Real) {
	p.counts.Failures[outcome]++
	if p.failures[outcome] == nil {
		p.failures[outcome] = new(failureShape)
	}
	shape := p.failures[outcome]
	if part.Chunks > 0 {
		shape.midStream++
		shape.chunks += part.Chunks
		return
	}
	shape.delay.add(part.Latency, fine)
	if part.RetryAfter > 0 {
		shape.retryAfter.add(part.RetryAfter, fine)
	}
}

func (p *proxied) figures() metrics.Proxied {
	all := p.counts
	all.Whole, all.FirstContent, all.ChunkGap = p.whole.histogram(), p.firstContent.histogram(), p.chunkGap.histogram()
	all.FailureShapes = map[string]metrics.FailureShape{}
	for outcome, shape := range p.failures {
		all.FailureShapes[outcome] = metrics.FailureShape{
			MidStream: shape.midStream, Chunks: shape.chunks, Delay: shape.delay.histogram(), RetryAfter: shape.retryAfter.histogram(),
		}
	}
	return all
}

func (p *proxied) add(attempt *Attempt) {
	part, failed := attempt.Real, attempt.Outcome != policies.OK
	if part.Forwarding != NotForwarded {
		p.counts.Forwarded++
	}
	switch {
	case part.Forwarding == Forwarded:
		p.counts.Abandoned++
	case part.Forwarding != Answered:
		if attempt.Outcome != policies.Cancelled && attempt.Outcome != policies.Unfinished || attempt.Faulted {
			p.counts.Injected++
		}
	case failed:
		p.addFailure(attempt.Outcome.String(), part)
	case part.Chunks == 0:
		p.whole.add(part.Latency, fine)
	default:
		p.counts.Chunks += part.Chunks
		p.firstContent.add(part.Latency, fine)
		if part.ChunkGap > 0 {
			p.chunkGap.add(part.ChunkGap, fine)
		}
	}
}

func (r *Recorder) proxyAttemptEnded(attempt *Attempt) {
	if r.proxied[attempt.Upstream] == nil {
		r.proxied[attempt.Upstream] = &proxied{counts: metrics.Proxied{Failures: map[string]int64{}}, failures: map[string]*failureShape{}}
	}
	r.proxied[attempt.Upstream].add(attempt)
}

const (
	whyRealWaste    = "only the real service knows whether it went on with the requests that were abandoned"
	whyRealCapacity = "the capacity of a real service is not known"
)

// finishProxied adds the figures of the proxies, and withdraws those that would need a view inside a real service.
func (r *Recorder) finishProxied(summary *metrics.Summary) {
	for upstream, p := range &r.proxied {
		if p == nil {
			continue
		}
		if summary.Proxied == nil {
			summary.Proxied = map[string]metrics.Proxied{}
		}
		name := r.plan.Upstreams[upstream]
		summary.Proxied[name] = p.figures()
		if p.counts.Abandoned == 0 {
			continue
		}
		summary.NoData[metrics.Wasted] = whyRealWaste
		scopes := []metrics.Values{summary.Metrics, summary.Upstreams[name]}
		for _, values := range slices.AppendSeq(slices.AppendSeq(scopes, maps.Values(summary.Classes)), maps.Values(summary.Spans)) {
			values[metrics.Wasted] = metrics.NoData()
		}
	}
	if summary.Proxied != nil && summary.MayCollapse() {
		var unknown facts.Unknown
		unknown.Add(facts.UpstreamCapacity, whyRealCapacity)
		unknown.Forget(summary, r.plan.Wanted)
	}
}
