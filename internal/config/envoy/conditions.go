package envoy

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/config"
	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/policies"
)

// StatusCodes is the condition that turns a list of statuses on.
const StatusCodes = "retriable-status-codes"

const (
	timedOut = policies.Match(policies.TimedOut)
	network  = policies.Match(policies.Network)
)

// conditions has what each word of retry_on selects. Those with nothing are about gRPC,
// HTTP/2, HTTP/3 or headers, in ways in which the mock never fails.
var conditions = map[string]policies.Matches{
	"5xx":                  {policies.Any5xx, timedOut, network},
	"gateway-error":        {502, 503, 504, timedOut, network},
	"reset":                {timedOut, network},
	"reset-before-request": {policies.Unconnected},
	"connect-failure":      {policies.Unconnected},
	"retriable-4xx":        {http.StatusConflict},

	StatusCodes: nil, "refused-stream": nil, "retriable-headers": nil, "envoy-ratelimited": nil, "http3-post-connect-failure": nil,
	"cancelled": nil, "deadline-exceeded": nil, "internal": nil, "resource-exhausted": nil, "unavailable": nil,
}

// Words splits a value of retry_on.
func Words(retryOn string) []string {
	return slicex.Filter(slicex.Map(strings.Split(retryOn, ","), strings.TrimSpace), func(word string) bool { return word != "" })
}

// UnknownCondition returns a remedy for a word that retry_on does not take, or "" if it does.
func UnknownCondition(word string) string {
	if _, known := conditions[word]; known {
		return ""
	}
	return conf.Suggest(word, slices.Sorted(maps.Keys(conditions)))
}

// Selected returns the failures that the words of retry_on select, with the statuses that [StatusCodes] stands for.
func Selected(words []string, statuses []int) (failures policies.Matches) {
	for _, word := range words {
		failures = append(failures, conditions[word]...)
	}
	if slices.Contains(words, StatusCodes) {
		for _, status := range statuses {
			if status >= http.StatusMultipleChoices && status < policies.OutcomeCount {
				failures = append(failures, policies.Match(status))
			}
			if status == http.StatusTooManyRequests {
				failures = append(failures, policies.Match(policies.Quota))
			}
		}
	}
	return slicex.Unique(failures)
}

// ConditionsUnit is the unit of a list of conditions. unknown is like [UnknownCondition].
func ConditionsUnit(unknown func(word string) string) config.Unit {
	return func(value string) (json.RawMessage, error) {
		words := Words(value)
		for _, word := range words {
			if remedy := unknown(word); remedy != "" {
				return nil, fmt.Errorf("unknown condition; %s", remedy)
			}
		}
		return config.Literal(strings.Join(words, ",")), nil
	}
}
