// Package presetdiff knows where a preset behaves differently from the library
// that it models, so that a run can say when its figures are affected.
package presetdiff

import (
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/drover/drover/internal/aiapi"
	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/mockupstream"
	"github.com/drover/drover/policies"
)

// Run is what a policy met.
type Run struct {
	Upstreams     []*mockupstream.Config // those that got attempts
	Streams       bool
	RateLimited   bool // some attempt got a 429
	BreakerOpened bool
}

type difference struct {
	presets []string
	met     func(Run) bool
	text    string // follows the library's name
}

var (
	sdks      = []string{"openai-go", "openai-python", "openai-node", "anthropic-go"}
	libraries = append([]string{"urllib3", "go-retryablehttp", "aws-standard", "resilience4j", "dotnet-standard"}, sdks...)
)

var differences = []difference{
	{
		libraries,
		func(r Run) bool {
			return r.hasKind(mockupstream.ErrorBody) || r.Streams && r.hasKind(mockupstream.Truncate)
		},
		"may hand its caller an error inside a 200, or a stream with no end marker, as a success; the preset counts such a call as failed",
	},
	{
		[]string{"resilience4j", "dotnet-standard"},
		func(r Run) bool {
			return r.hasKind(mockupstream.ErrorBody, mockupstream.Malformed, mockupstream.StreamError)
		},
		"does not retry a 200 whose body is bad; the preset does",
	},
	{
		append([]string{"aws-standard"}, sdks...),
		func(r Run) bool { return r.Streams && r.hasKind(mockupstream.Stall) },
		"waits on a stream for as long as keep-alives arrive; the preset times out if no content does",
	},
	{
		[]string{"go-retryablehttp"},
		func(r Run) bool { return r.hasRateLimit() || r.hasFault(hintsAFraction) },
		"reads Retry-After only in whole seconds, and not retry-after-ms; the preset reads the exact hint",
	},
	{
		[]string{"aws-standard"},
		func(r Run) bool { return r.hasRateLimit() || r.hasFault(isBare429) },
		"retries a 429 only if it has a throttling code, which AWS's services send and this upstream does not, so these 429s were final; " +
			"give the fault \"code: ThrottlingException\", or add 429 to the preset's retry.retry_on",
	},
	{
		[]string{"resilience4j"},
		func(r Run) bool { return r.BreakerOpened },
		"judges its breaker's 10 probes together once all have ended; the preset decides at the fifth failure or the sixth success",
	},
	{
		[]string{"dotnet-standard"},
		func(r Run) bool { return r.BreakerOpened },
		"tests its breaker's failure rate only after a failure; the preset tests it after every result",
	},
}

// Warnings returns a sentence for each known difference that a run of the policy met.
func Warnings(policy policies.Policy, run Run) (warnings []string) {
	used := presetsIn(policy)
	for _, d := range differences {
		for _, preset := range d.presets {
			if slices.Contains(used, conf.Fold(preset)) && d.met(run) {
				warnings = append(warnings, fmt.Sprintf("the library behind the preset %s %s.", preset, d.text))
			}
		}
	}
	return warnings
}

func presetsIn(policy policies.Policy) (names []string) {
	for _, layer := range policy {
		switch layer := layer.(type) {
		case *policies.Preset:
			names = append(names, conf.Fold(layer.Name))
		case policies.Router:
			for _, branch := range layer.Branches() {
				names = append(names, presetsIn(branch.Layers)...)
			}
		}
	}
	return names
}

func (r Run) hasFault(matches func(mockupstream.Fault) bool) bool {
	return slices.ContainsFunc(r.Upstreams, func(upstream *mockupstream.Config) bool {
		return slices.ContainsFunc(upstream.Faults, func(fault mockupstream.Fault) bool { return fault.Probability > 0 && matches(fault) })
	})
}

func (r Run) hasKind(kinds ...mockupstream.Kind) bool {
	return r.hasFault(func(fault mockupstream.Fault) bool { return slices.Contains(kinds, fault.Kind) })
}

func (r Run) hasRateLimit() bool {
	return r.RateLimited && slices.ContainsFunc(r.Upstreams, func(upstream *mockupstream.Config) bool { return upstream.RateLimit != nil })
}

func hintsAFraction(fault mockupstream.Fault) bool {
	return fault.RetryAfter != nil && fault.RetryAfter.Std()%time.Second != 0
}

func isBare429(fault mockupstream.Fault) bool {
	return fault.Status == http.StatusTooManyRequests && !aiapi.IsAWSRetryable(fault.Code)
}
