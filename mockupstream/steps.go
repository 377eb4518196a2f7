package mockupstream

import (
	"cmp"
	"encoding/json"
	"iter"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/dist"
	"github.com/drover/drover/internal/draw"
	"github.com/drover/drover/policies"
)

// Limits on the steps of one upstream.
const (
	MaxSteps = 100 // those inside a parallel included
	MaxTimes = 1000
)

// Step is what a service asks of another upstream while it serves an attempt. In a file, a name alone is its upstream.
type Step struct {
	// Upstream is where its requests go.
	Upstream string `json:"upstream,omitempty"`
	// Times is how many requests it makes: one after another, or all at once inside a parallel. Left out, it is 1.
	Times *dist.Count `json:"times,omitempty"`
	// Optional lets the attempt go on when a request fails.
	Optional bool `json:"optional,omitempty"`
	// Request takes the model and the sizes that it leaves out from the request that the service got.
	Request *RequestConfig `json:"request,omitempty"`
	// PromptGrowth is added to the prompt tokens for each request after the first.
	PromptGrowth int64 `json:"prompt_growth,omitempty"`
	// Parallel takes the place of the other keys: it starts all the requests of these steps at once, and waits for them all.
	Parallel []Step `json:"parallel,omitempty"`
}

func init() { conf.ReadWith((*Step).bind) }

func (s *Step) bind(node *conf.Node) error {
	if node.Kind == conf.Scalar {
		s.Upstream = node.Text
		return nil
	}
	return conf.BindPlain(node, s)
}

// MarshalJSON writes a name alone where that says it all.
func (s Step) MarshalJSON() ([]byte, error) {
	if s.Upstream != "" && !s.hasSettings() {
		return json.Marshal(s.Upstream)
	}
	type longForm Step
	return json.Marshal(longForm(s))
}

func (s *Step) hasSettings() bool {
	return s.Times != nil || s.Optional || s.Request != nil || s.PromptGrowth != 0
}

// Validate checks that the keys fit together.
func (s *Step) Validate() error {
	if s.Parallel != nil {
		return s.checkParallel()
	}
	switch {
	case s.Upstream == "":
		return conf.Problem("", "names no upstream; write it like db, {upstream: db, times: 3} or {parallel: [db, cache]}")
	case s.Times != nil && (s.Times.High() < 1 || s.Times.High() > MaxTimes):
		return conf.Problem("times", "must be from 1 to %d; a distribution may also draw 0", MaxTimes)
	case s.PromptGrowth != 0 && s.MostTimes() == 1:
		return conf.Problem("prompt_growth", "applies from the second request on; set times too")
	}
	return conf.Between("prompt_growth", s.PromptGrowth, 0, MaxTokens)
}

func (s *Step) checkParallel() error {
	if s.Upstream != "" || s.hasSettings() {
		return conf.Problem("parallel", "takes no other key beside it; put them on the steps inside it")
	}
	if len(s.Parallel) == 0 {
		return conf.Problem("parallel", "lists no step; write it like \"parallel: [payments, search]\"")
	}
	for i := range s.Parallel {
		if s.Parallel[i].Parallel != nil {
			return conf.Under(conf.Problem("parallel", "is inside another; list its steps in the outer one"), "parallel", conf.Item(i))
		}
	}
	return nil
}

// DrawTimes returns how many requests the step makes for a key.
func (s *Step) DrawTimes(key draw.Key) int {
	if s.Times == nil {
		return 1
	}
	return int(min(s.Times.Sample(key), MaxTimes))
}

// MeanTimes is the mean number of requests.
func (s *Step) MeanTimes() float64 {
	if s.Times == nil {
		return 1
	}
	return s.Times.Mean()
}

// MostTimes is the most requests, or for a distribution with no upper end its 99.9th percentile.
func (s *Step) MostTimes() int64 {
	if s.Times == nil {
		return 1
	}
	return s.Times.High()
}

// Streams reports whether the step asks for its responses in chunks.
func (s *Step) Streams() bool {
	return s.Request != nil && s.Request.Stream != nil && *s.Request.Stream
}

// RequestFor returns the step's nth request, counted from 0, for a service that got the given one.
func (s *Step) RequestFor(got policies.Request, nth int, key draw.Key) policies.Request {
	request := got
	request.Stream = s.Streams()
	if own := s.Request; own != nil {
		request.Model = *cmp.Or(own.Model, &request.Model)
		if own.PromptTokens != nil {
			request.PromptTokens = own.PromptTokens.Sample(key.With(0))
		}
		if own.OutputTokens != nil {
			request.OutputTokens, request.MaxTokens = min(max(1, own.OutputTokens.Sample(key.With(1))), MaxTokens), 0
		}
		request.MaxTokens = *cmp.Or(own.MaxTokens, &request.MaxTokens)
	}
	if request.Model == "" {
		request.Model = *DefaultRequest.Model
	}
	request.PromptTokens = min(request.PromptTokens+int64(nth)*s.PromptGrowth, MaxTokens)
	return request
}

// EachStep yields the steps that name an upstream, in order, each with the keys that lead to it from the config.
func (c *Config) EachStep() iter.Seq2[[]string, *Step] {
	return func(yield func([]string, *Step) bool) {
		for i := range c.Steps {
			step := &c.Steps[i]
			if step.Parallel == nil && !yield([]string{"steps", conf.Item(i)}, step) {
				return
			}
			for j := range step.Parallel {
				if !yield([]string{"steps", conf.Item(i), "parallel", conf.Item(j)}, &step.Parallel[j]) {
					return
				}
			}
		}
	}
}

func (c *Config) checkSteps() error {
	count := 0
	for range c.EachStep() {
		count++
	}
	if count > MaxSteps {
		return conf.Problem("steps", "lists %d; the most is %d, so repeat one with times", count, MaxSteps)
	}
	return nil
}
