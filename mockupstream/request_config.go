package mockupstream

import (
	"cmp"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/dist"
)

// RequestConfig describes the requests of a load, a class or a step.
type RequestConfig struct {
	// Model is gpt-4.1 if left out.
	Model *string `json:"model,omitempty"`
	// PromptTokens is 200 if left out.
	PromptTokens *dist.Count `json:"prompt_tokens,omitempty"`
	// OutputTokens is 50 if left out. A stream has a chunk for each.
	OutputTokens *dist.Count `json:"output_tokens,omitempty"`
	// MaxTokens is reserved against token limits, and cuts a longer response. Left out, it is the call's output tokens.
	MaxTokens *int64 `json:"max_tokens,omitempty"`
	// Stream asks for the answer in chunks.
	Stream *bool `json:"stream,omitempty"`
	// APIKey is sent to every upstream. Left out, each is sent its own.
	APIKey *Secret `json:"api_key,omitempty"`
}

// DefaultRequest is what a load asks for unless it says otherwise.
var DefaultRequest = RequestConfig{
	Model: new("gpt-4.1"), PromptTokens: new(dist.Fixed[int64](200)), OutputTokens: new(dist.Fixed[int64](50)), Stream: new(false),
}

// Validate checks the settings.
func (r *RequestConfig) Validate() error {
	tooMany := conf.Problem("", "is over the limit of %d tokens", MaxTokens)
	switch {
	case r.Model != nil && conf.CheckName(*r.Model) != nil:
		return conf.Under(conf.CheckName(*r.Model), "model")
	case r.PromptTokens != nil && r.PromptTokens.Mean() > MaxTokens:
		return conf.Under(tooMany, "prompt_tokens")
	case r.OutputTokens != nil && r.OutputTokens.Mean() > MaxTokens:
		return conf.Under(tooMany, "output_tokens")
	// In a saved scenario every key is alike, so one that was wrong would pass for right.
	case r.APIKey != nil && *r.APIKey == Redacted:
		return conf.Problem("api_key", "was redacted when the scenario was saved; put the keys back")
	case r.OutputTokens != nil && r.OutputTokens.IsZero():
		return conf.Problem("output_tokens", "must be 1 or more")
	case r.MaxTokens != nil:
		return conf.Between("max_tokens", *r.MaxTokens, 1, MaxTokens)
	}
	return nil
}

// Over fills what r leaves out from base.
func (r RequestConfig) Over(base RequestConfig) RequestConfig {
	return RequestConfig{
		Model: cmp.Or(r.Model, base.Model), Stream: cmp.Or(r.Stream, base.Stream), APIKey: cmp.Or(r.APIKey, base.APIKey),
		PromptTokens: cmp.Or(r.PromptTokens, base.PromptTokens), OutputTokens: cmp.Or(r.OutputTokens, base.OutputTokens),
		MaxTokens: cmp.Or(r.MaxTokens, base.MaxTokens),
	}
}

// KeyFor returns the key that the request carries to an upstream.
func (r RequestConfig) KeyFor(upstream *Config) string {
	return string(*cmp.Or(r.APIKey, &upstream.APIKey))
}
