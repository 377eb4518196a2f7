package metrics

// Proxied is what became of the attempts at an upstream that forwards to a real service. Its counts are totals over all runs.
type Proxied struct {
	// Injected counts the attempts that failed through the scenario's own faults and limits.
	Injected int64 `json:"injected"`
	// Forwarded counts the requests that were sent to the real service.
	Forwarded int64 `json:"forwarded"`
	// Abandoned counts those of them whose callers left before the response had ended.
	Abandoned int64 `json:"abandoned"`
	// Failures counts those that the real service failed, by outcome.
	Failures map[string]int64 `json:"failures,omitempty"`
	// FailureShapes says more of those failures, by outcome.
	FailureShapes map[string]FailureShape `json:"failure_shapes,omitempty"`
	// Chunks counts the chunks of content in the streams that succeeded.
	Chunks int64 `json:"chunks,omitempty"`

	// The times are those of the real service's successes alone, with nothing that the scenario adds.
	// Whole has the unstreamed responses. FirstContent and ChunkGap, each stream's mean, have the streams.
	Whole        Histogram `json:"whole,omitzero"`
	FirstContent Histogram `json:"first_content,omitzero"`
	ChunkGap     Histogram `json:"chunk_gap,omitzero"`
}

// FailureShape is when a real service's failures of one outcome came, and what they told the caller.
type FailureShape struct {
	// MidStream counts those that came after a stream's first content, and Chunks is the total that came before them.
	MidStream int64 `json:"mid_stream,omitempty"`
	Chunks    int64 `json:"chunks,omitempty"`
	// Delay has the time that each of the others took, and RetryAfter the hint of each that had one.
	Delay      Histogram `json:"delay,omitzero"`
	RetryAfter Histogram `json:"retry_after,omitzero"`
}

func (s FailureShape) merge(more FailureShape) FailureShape {
	return FailureShape{
		MidStream: s.MidStream + more.MidStream, Chunks: s.Chunks + more.Chunks,
		Delay: s.Delay.Merge(more.Delay), RetryAfter: s.RetryAfter.Merge(more.RetryAfter),
	}
}

// Failed is the total of Failures.
func (p *Proxied) Failed() (total int64) {
	for _, count := range p.Failures {
		total += count
	}
	return total
}

// PoolProxied adds up the figures of several runs, by upstream. It returns nil if there are none.
func PoolProxied(runs []*Summary) (pooled map[string]Proxied) {
	for _, run := range runs {
		for upstream, more := range run.Proxied {
			if pooled == nil {
				pooled = map[string]Proxied{}
			}
			p := pooled[upstream]
			if p.Failures == nil {
				p.Failures, p.FailureShapes = map[string]int64{}, map[string]FailureShape{}
			}
			for outcome, count := range more.Failures {
				p.Failures[outcome] += count
				p.FailureShapes[outcome] = p.FailureShapes[outcome].merge(more.FailureShapes[outcome])
			}
			p.Chunks += more.Chunks
			p.Injected, p.Forwarded, p.Abandoned = p.Injected+more.Injected, p.Forwarded+more.Forwarded, p.Abandoned+more.Abandoned
			p.Whole, p.FirstContent, p.ChunkGap = p.Whole.Merge(more.Whole), p.FirstContent.Merge(more.FirstContent), p.ChunkGap.Merge(more.ChunkGap)
			pooled[upstream] = p
		}
	}
	return pooled
}
