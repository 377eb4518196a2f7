package istio

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/drover/drover/internal/config"
	"github.com/drover/drover/internal/config/envoy"
	"github.com/drover/drover/policies"
)

// Istio's defaults, where they are not Envoy's.
const (
	defaultRetries = 2
	defaultRetryOn = "connect-failure,refused-stream,unavailable,cancelled"
	defaultConnect = 10 * time.Second
	// Before this minor version the default conditions had 503 too.
	no503Since = 24
)

func readRoute(policy *config.Policy, node, delegating config.Node, parts traffic, atGateway bool) {
	route, s := new(envoy.Route), config.Section{Node: node, Policy: policy}
	route.AssumeProxy(policy, atGateway)
	s.Known(dropped, routeKeys...)
	s.Omit("the scenario's faults are the only ones", "fault")
	s.Omit("no copies of requests are sent", "mirror", "mirrors")
	route.Timeout = holding("timeout", s, delegating).Length("timeout", durations, 0, envoy.TuneTimeout)
	retries := holding("retries", s, delegating).Sub("retries")
	readRetries(route, retries)

	part := func(name string, node config.Node) config.Section {
		return config.Section{Node: node, Policy: policy, Path: "trafficPolicy." + name + "."}
	}
	readPool(route, part("connectionPool", parts.pool))
	readBudget(route, part("retryBudget", parts.budget), parts.pool.Get("http", "maxRetries"))
	readBalancer(route, part("loadBalancer", parts.balancer), retries.Get("retryIgnorePreviousHosts"))
	if parts.outliers.Exists() {
		route.Outliers = readOutliers(part("outlierDetection", parts.outliers))
	}
	onlyUnsent := !slices.ContainsFunc(route.RetryOn, func(failure policies.Match) bool { return failure != policies.Unconnected })
	if route.Retrying() && route.RetriesAtOnce == nil && !onlyUnsent && node.Exists() {
		policy.Hazardf(retries.Node, "no budget limits the retries, so an outage can bring %d times the usual attempts; set retryBudget in the DestinationRule", route.Retries+1)
	}
	policy.Layers = route.Layers()
}

func readRetries(route *envoy.Route, s config.Section) {
	s.Known(dropped, retryKeys...)
	usual := 0
	if !s.Exists() {
		// A block with no attempts would turn retrying off.
		usual, s.Needs = defaultRetries, []config.Edit{{At: s.Get("attempts"), Value: config.Literal(defaultRetries)}}
	}
	hasPolicy := s.Get("perTryTimeout").Or(s.Get("retryOn")).Or(s.Get("retryRemoteLocalities")).Exists()
	count := config.Key{Range: "0..5"}
	if hasPolicy {
		count.Range = "1..5"
	}
	route.Retries = s.Count("attempts", usual, envoy.Unlimited, count)
	var timeout, backoff config.Key
	switch {
	case route.Retries > 0:
		timeout, backoff = envoy.TuneTimeout, envoy.TuneBackoff
	case hasPolicy:
		s.Policy.Rejectf(s.Node, "Istio refuses perTryTimeout, retryOn and retryRemoteLocalities while attempts is 0 or missing")
	case !s.Get("attempts").Exists():
		s.Policy.Hazardf(s.Node, "a retries block with no attempts turns retrying off")
	}
	if perTry := s.Length("perTryTimeout", durations, 0, timeout); route.Retries > 0 {
		route.PerTry = perTry
	}
	route.BaseInterval = max(time.Millisecond, s.Length("backoff", durations, envoy.DefaultBaseInterval, backoff))
	route.MaxInterval = envoy.MaxIntervalFactor * route.BaseInterval
	readConditions(route, s)
	route.ReviewTimeouts(s.Policy, s.Get("perTryTimeout"))
	s.Omit("all hosts are in one locality", "retryRemoteLocalities")
}

func readConditions(route *envoy.Route, s config.Section) {
	at := s.Get("retryOn")
	retryOn := cmp.Or(at.Rendered(), defaultRetryOn)
	if at.Text() == "" && route.Retries > 0 {
		if minorVersion(s.Policy) < no503Since {
			retryOn += ",503"
		} else if s.Get("attempts").Exists() {
			s.Policy.Hazardf(s.Node, "with no retryOn, only a failed connection is retried, and no status such as 503")
		}
	}
	words := envoy.Words(retryOn)
	var statuses []int
	for _, word := range words {
		if status := statusIn(word); status > 0 {
			statuses = append(statuses, status)
		} else if remedy := unknownCondition(word); remedy != "" {
			s.Policy.Rejectf(at, "retryOn has %q, which Istio refuses; %s", config.Quote(word), remedy)
		}
	}
	route.RetryOn = envoy.Selected(append(words, envoy.StatusCodes), statuses)
	s.Offer("retryOn", at, envoy.ConditionsUnit(unknownCondition), retryOn, config.Key{})
}

func minorVersion(policy *config.Policy) int {
	version := policy.Assume("version", "1.32", "Istio's; before 1.24 a route with no retryOn also retried 503")
	minor, _, _ := strings.Cut(strings.TrimPrefix(version, "1."), ".")
	number, err := strconv.Atoi(minor)
	if err != nil || !strings.HasPrefix(version, "1.") {
		policy.FailAssumption("version", "write a version of Istio, as in 1.23")
	}
	return number
}

// statusIn returns the status that a word of retryOn stands for, or 0.
func statusIn(word string) int {
	if status, err := strconv.Atoi(word); err == nil && http.StatusText(status) != "" {
		return status
	}
	return 0
}

// unknownCondition is [envoy.UnknownCondition] for Istio, which takes statuses too.
func unknownCondition(word string) string {
	if statusIn(word) > 0 {
		return ""
	}
	return envoy.UnknownCondition(word)
}
