package mockupstream

import (
	"cmp"
	"time"

	"github.com/drover/drover/internal/dist"
	"github.com/drover/drover/policies"
)

// MaxTokens is the most tokens in a scenario's prompt, or in any response.
const MaxTokens = 1_000_000

// promptDelayUnit is the prompt tokens that take one PromptDelay.
const promptDelayUnit = 1000

var defaultOutputTokens = dist.Fixed[int64](50)

// OutputLength is the distribution of output tokens for the requests that do not bring their own.
func (c *Config) OutputLength() *dist.Count { return cmp.Or(c.OutputTokens, &defaultOutputTokens) }

// MeanTokenTime is the mean time, in nanoseconds, that a request of the given size adds to the latency.
func (c *Config) MeanTokenTime(promptTokens, outputTokens float64) float64 {
	return promptTokens/promptDelayUnit*c.PromptDelay.Mean() + max(0, outputTokens-1)*c.TokenDelay.Mean()
}

// OutputShape is what the body of a request says about its output. The zero value is one free text.
type OutputShape struct {
	// None is true for embeddings.
	None bool
	// ExtraChoices are generated beside the first, so they add tokens but no time.
	ExtraChoices uint8
	// JSONTokens is the length of a structured response or of a tool's arguments, or 0.
	JSONTokens int32
}

// Choices is the number of alternatives in the response.
func (s OutputShape) Choices() int64 { return 1 + int64(s.ExtraChoices) }

// setOutputTokens makes Request.OutputTokens the length of the response. It is the same for every attempt of a call.
func (u *Upstream) setOutputTokens(a *Attempt) {
	request := &a.Request
	if u.Config.API == Plain {
		a.Output = OutputShape{} // a target is read once for all upstreams
	}
	switch {
	case a.Output.None, request.OutputTokens > 0:
	case a.Output.JSONTokens > 0 && u.Config.OutputTokens == nil:
		request.OutputTokens = int64(a.Output.JSONTokens)
	default:
		request.OutputTokens = min(max(1, u.Config.OutputLength().Sample(u.outputKey.With(a.ID()))), MaxTokens)
	}
	a.cut = request.MaxTokens > 0 && request.OutputTokens > request.MaxTokens
	if a.cut {
		request.OutputTokens = request.MaxTokens
	}
}

// Cut reports whether the response stops at the request's MaxTokens, short of its natural end.
func (a *Attempt) Cut() bool { return a.cut }

func (u *Upstream) promptTime(a *Attempt) time.Duration {
	if u.Config.PromptDelay.IsZero() {
		return 0
	}
	perUnit := u.Config.PromptDelay.Sample(a.key.Named("prompt"))
	return time.Duration(min(float64(perUnit)*float64(a.Request.PromptTokens)/promptDelayUnit, float64(policies.Forever/4)))
}

// output returns the tokens of an attempt's whole response, with the gaps between them.
func (u *Upstream) output(a *Attempt) Stream {
	return Stream{Chunks: a.Request.OutputTokens, gaps: &u.tokenDelay, key: a.key.With(forGaps)}
}
