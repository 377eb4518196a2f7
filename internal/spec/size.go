package spec

import (
	"cmp"

	"github.com/drover/drover/internal/dist"
	"github.com/drover/drover/internal/draw"
	"github.com/drover/drover/mockupstream"
)

// callSize is the mean size of some share of the calls.
type callSize struct {
	share, prompt, output, maxTokens float64
	stream                           bool
}

// callSizes divides the requests at one upstream by their size.
func (s *Scenario) callSizes(upstream *mockupstream.Config) []callSize {
	sizes := s.requestSizes(upstream, map[*mockupstream.Config]callSize{})
	if len(s.Services()) > 0 {
		total := meanSize(sizes).share
		for i := range sizes {
			sizes[i].share /= total
		}
	}
	return sizes
}

// requestSizes gives each size the number of such requests in a mean call as its share. means keeps the mean size at each service.
func (s *Scenario) requestSizes(upstream *mockupstream.Config, means map[*mockupstream.Config]callSize) (sizes []callSize) {
	for i := range s.Upstreams {
		service := &s.Upstreams[i].Value
		for _, step := range service.EachStep() {
			if s.Upstreams.Find(step.Upstream) != upstream {
				continue
			}
			if _, ok := means[service]; !ok {
				means[service] = meanSize(s.requestSizes(service, means))
			}
			sizes = append(sizes, stepSize(step, means[service]))
		}
	}
	if sizes == nil {
		return s.loadSizes(upstream)
	}
	return sizes
}

func meanSize(sizes []callSize) (mean callSize) {
	for _, size := range sizes {
		mean.share += size.share
	}
	for _, size := range sizes {
		weight := size.share / mean.share
		mean.prompt += weight * size.prompt
		mean.output += weight * size.output
		mean.maxTokens += weight * cmp.Or(size.maxTokens, size.output)
	}
	return mean
}

// stepSize is [mockupstream.Step.RequestFor] in the mean.
func stepSize(step *mockupstream.Step, got callSize) callSize {
	size := got
	size.share, size.stream = got.share*step.MeanTimes(), step.Streams()
	if own := step.Request; own != nil {
		if own.PromptTokens != nil {
			size.prompt = own.PromptTokens.Mean()
		}
		if own.OutputTokens != nil {
			size.output, size.maxTokens = own.OutputTokens.Mean(), 0
		}
		if own.MaxTokens != nil {
			size.maxTokens = float64(*own.MaxTokens)
			size.output = min(size.output, size.maxTokens)
		}
	}
	size.prompt += float64(step.PromptGrowth) * max(0, step.MeanTimes()-1) / 2
	return size
}

// loadSizes divides the load's calls by their size. With no load, they are an outside client's, whose prompts are unknown.
func (s *Scenario) loadSizes(upstream *mockupstream.Config) []callSize {
	if s.Load == nil {
		return []callSize{{share: 1, output: upstream.OutputLength().Mean()}}
	}
	var sizes []callSize
	if list := s.Load.Targets; list != nil {
		for _, size := range list.Sizes() {
			sizes = append(sizes, callSize{size.Share, size.MeanPrompt, meanOutput(upstream.OutputLength(), size.MaxTokens), float64(size.MaxTokens), size.Stream})
		}
		return sizes
	}
	for i, request := range s.Load.Requests() {
		share := 1.0
		if len(s.Load.Classes) > 0 {
			share = float64(s.Load.Classes[i].Value.Share)
		}
		maxTokens := *cmp.Or(request.MaxTokens, new(int64))
		output := meanOutput(request.OutputTokens, maxTokens)
		sizes = append(sizes, callSize{share, request.PromptTokens.Mean(), output, float64(maxTokens), *request.Stream})
	}
	return sizes
}

// meanOutput is the mean length of responses that are cut at maxTokens, unless that is 0.
// Where the cut may fall inside a distribution, the mean is estimated from fixed draws.
func meanOutput(length *dist.Count, maxTokens int64) float64 {
	if maxTokens == 0 {
		return length.Mean()
	}
	draws := uint64(2000)
	if length.IsFixed() {
		draws = 1
	}
	var total int64
	for i := range draws {
		total += min(length.Sample(draw.Seed(0).With(i)), maxTokens)
	}
	return float64(total) / float64(draws)
}

// meanTokenTime is the mean time, in nanoseconds, that a call's prompt and output add to an upstream's latency.
func (s *Scenario) meanTokenTime(upstream *mockupstream.Config) (mean float64) {
	if upstream.PromptDelay.IsZero() && upstream.TokenDelay.IsZero() {
		return 0
	}
	for _, size := range s.callSizes(upstream) {
		mean += size.share * upstream.MeanTokenTime(size.prompt, size.output)
	}
	return mean
}

// meanReservedTokens is what a mean call counts against an upstream's limit on tokens, or 0 if there is no load to tell.
func (s *Scenario) meanReservedTokens(upstream *mockupstream.Config) (mean float64) {
	if s.Load == nil || upstream.RateLimit.Tokens.IsZero() {
		return 0
	}
	for _, size := range s.callSizes(upstream) {
		mean += size.share * (size.prompt + cmp.Or(size.maxTokens, size.output))
	}
	return mean
}

// StreamedChunks is the mean number of gaps between streamed chunks in one call's response, at the upstream where it is highest.
func (s *Scenario) StreamedChunks() (most float64) {
	for i := range s.Upstreams {
		var chunks float64
		for _, size := range s.callSizes(&s.Upstreams[i].Value) {
			if size.stream {
				chunks += size.share * max(0, size.output-1)
			}
		}
		most = max(most, chunks)
	}
	return most
}
