package spec

import (
	"cmp"
	"math"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/dist"
	"github.com/drover/drover/internal/units"
	"github.com/drover/drover/mockupstream"
)

// Request is what a call asks for.
//
// Once a scenario is read, only APIKey may be nil.
type Request struct {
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
	APIKey *mockupstream.Secret `json:"api_key,omitempty"`
}

var defaultRequest = Request{
	Model: new("gpt-4.1"), PromptTokens: new(dist.Fixed[int64](200)), OutputTokens: new(dist.Fixed[int64](50)), Stream: new(false),
}

// Validate checks the settings.
func (r *Request) Validate() error {
	tooMany := conf.Problem("", "is over the limit of %d tokens", mockupstream.MaxTokens)
	switch {
	case r.Model != nil && conf.CheckName(*r.Model) != nil:
		return conf.Under(conf.CheckName(*r.Model), "model")
	case r.PromptTokens != nil && r.PromptTokens.Mean() > mockupstream.MaxTokens:
		return conf.Under(tooMany, "prompt_tokens")
	case r.OutputTokens != nil && r.OutputTokens.Mean() > mockupstream.MaxTokens:
		return conf.Under(tooMany, "output_tokens")
	// In a saved scenario every key is alike, so one that was wrong would pass for right.
	case r.APIKey != nil && *r.APIKey == mockupstream.Redacted:
		return conf.Problem("api_key", "was redacted when the scenario was saved; put the keys back")
	case r.OutputTokens != nil && r.OutputTokens.IsZero():
		return conf.Problem("output_tokens", "must be 1 or more")
	case r.MaxTokens != nil:
		return conf.Between("max_tokens", *r.MaxTokens, 1, mockupstream.MaxTokens)
	}
	return nil
}

// over fills what r leaves out from base.
func (r Request) over(base Request) Request {
	return Request{
		Model: cmp.Or(r.Model, base.Model), Stream: cmp.Or(r.Stream, base.Stream), APIKey: cmp.Or(r.APIKey, base.APIKey),
		PromptTokens: cmp.Or(r.PromptTokens, base.PromptTokens), OutputTokens: cmp.Or(r.OutputTokens, base.OutputTokens),
		MaxTokens: cmp.Or(r.MaxTokens, base.MaxTokens),
	}
}

// KeyFor returns the key that the request carries to an upstream.
func (r Request) KeyFor(upstream *mockupstream.Config) string {
	return string(*cmp.Or(r.APIKey, &upstream.APIKey))
}

// Class is one kind of traffic.
type Class struct {
	// Share is its part of the calls. The shares add up to 100%.
	Share units.Share `json:"share" required:"true"`
	// Request takes what it leaves out from the load's.
	Request Request `json:"request"`
}

func (l *Load) completeClasses() error {
	if len(l.Classes) > MaxClasses {
		return conf.Problem("", "lists %d; the most is %d", len(l.Classes), MaxClasses)
	}
	var total units.Share
	for i := range l.Classes {
		class := &l.Classes[i].Value
		class.Request = class.Request.over(l.Request)
		total += class.Share
	}
	// Three times 33.3% is as near as people write it.
	if len(l.Classes) > 0 && math.Abs(float64(total)-1) > 0.0015 {
		return conf.Problem("", "the shares add up to %s; make them 100%%", total)
	}
	return nil
}
