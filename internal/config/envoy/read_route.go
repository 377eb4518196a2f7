package envoy

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/drover/drover/internal/config"
	"github.com/drover/drover/internal/slicex"
)

// Envoy's defaults for a route.
const (
	defaultTimeout = 15 * time.Second
	defaultMaxHint = 300 * time.Second
	// DefaultBaseInterval is the top of the draw before the first retry.
	DefaultBaseInterval = 25 * time.Millisecond
	// MaxIntervalFactor times the base interval is the cap on the backoff, unless one is set.
	MaxIntervalFactor = 10
)

// How the keys that Envoy and Istio have in common are tuned unless the user says otherwise.
var (
	TuneTimeout = config.Key{Factor: 4}
	TuneBackoff = config.Key{Range: "10ms..5s"}
)

func readRoute(policy *config.Policy, host, action, cluster config.Node) {
	route, section := new(Route), config.Section{Node: action, Policy: policy}
	route.AssumeProxy(policy, true)
	section.Known(refused, actionKeys...)
	route.Timeout = section.Length("timeout", durations, defaultTimeout, TuneTimeout)
	section.Omit("only the route's timeout and those for each try end a call", "idle_timeout", "max_stream_duration", "max_grpc_timeout")
	section.Omit("no copies of requests are sent", "request_mirror_policies")
	section.Omit("the rate limit service is taken to allow every request", "rate_limits")
	if hedge := action.Get("hedge_policy").Or(host.Get("hedge_policy")).Get("hedge_on_per_try_timeout"); hedge.Bool(false) {
		policy.NotModelledf(hedge, "hedge_on_per_try_timeout: a slow try is ended at its timeout, where Envoy would leave it running beside the retry")
	}

	retries := section.Sub("retry_policy")
	if inherited := host.Get("retry_policy"); !retries.Exists() && inherited.Exists() {
		retries.Node = inherited
	} else if inherited.Exists() {
		for _, entry := range inherited.Entries() {
			if !slices.ContainsFunc(retries.Entries(), func(own config.Node) bool { return config.Relaxed(own.Key(), entry.Key()) }) {
				policy.Hazardf(retries.Node, "this retry_policy replaces the virtual host's whole, so its %s does not apply here", config.Quote(entry.Key()))
			}
		}
	}
	route.readRetries(retries)
	route.readCluster(config.Section{Node: cluster, Policy: policy}, action.Get("priority").Text())
	policy.Layers = route.Layers()
}

func (r *Route) readRetries(s config.Section) {
	s.Known(refused, retryKeys...)
	words, codes := Words(s.Get("retry_on").Rendered()), s.Get("retriable_status_codes")
	statuses := slicex.Map(codes.Items(), func(code config.Node) int { return code.Int(0, 0, Unlimited) })
	r.RetryOn = Selected(words, statuses)
	s.Offer("retry_on", s.Get("retry_on"), ConditionsUnit(UnknownCondition), strings.Join(words, ","), config.Key{})
	for _, word := range words {
		if remedy := UnknownCondition(word); remedy != "" {
			s.Policy.Hazardf(s.Get("retry_on"), "retry_on has %q, which selects nothing; %s", config.Quote(word), remedy)
		}
	}
	switch {
	case s.Exists() && len(words) == 0:
		s.Policy.Hazardf(s.Node, "nothing is retried, since retry_policy has no retry_on")
	case len(statuses) > 0 && !slices.Contains(words, StatusCodes):
		s.Policy.Hazardf(codes, "retriable_status_codes has no effect, since retry_on lacks %s", StatusCodes)
	}

	var count, backoff config.Key
	if len(r.RetryOn) > 0 {
		count, backoff = config.Key{Range: "0..5"}, TuneBackoff
	}
	r.Retries = s.Count("num_retries", 1, Unlimited, count)
	r.PerTry = s.Length("per_try_timeout", durations, 0, TuneTimeout)
	r.PerTryIdle = s.Length("per_try_idle_timeout", durations, 0, config.Key{})
	r.ReviewTimeouts(s.Policy, s.Get("per_try_timeout"))
	r.readBackOff(s.Sub("retry_back_off"), backoff)
	r.readHints(s.Sub("rate_limited_retry_back_off"))

	for _, predicate := range s.Get("retry_host_predicate").Items() {
		if strings.HasSuffix(predicate.Get("name").Text(), "previous_hosts") {
			r.SkipTried = true
		} else {
			s.Policy.NotModelledf(predicate, "this retry_host_predicate: it rules out no host")
		}
	}
	const enoughPicks = 3
	if picks := s.Get("host_selection_retry_max_attempts"); r.SkipTried && picks.Int(1, 0, Unlimited) < enoughPicks {
		s.Policy.NotModelledf(picks, "a low host_selection_retry_max_attempts: a retry always avoids the hosts that were tried, where Envoy may give up and pick one")
	}
	s.Omit("all hosts have one priority", "retry_priority")
	s.Omit("headers decide no retry", "retriable_headers", "retriable_request_headers")
}

func (r *Route) readBackOff(s config.Section, how config.Key) {
	if s.Exists() && !s.Get("base_interval").Exists() {
		s.Policy.Rejectf(s.Node, "Envoy refuses a retry_back_off that has no base_interval")
	}
	r.BaseInterval = max(time.Millisecond, s.Length("base_interval", durations, DefaultBaseInterval, how))
	base := config.Edit{At: s.Get("base_interval"), Value: json.RawMessage(durations.Write(r.BaseInterval))}
	capped := config.Key{Needs: []config.Edit{base}}
	if s.Get("max_interval").Exists() && how.Range != "" {
		capped.Range = "100ms..1m"
	}
	r.MaxInterval = max(time.Millisecond, s.Length("max_interval", durations, MaxIntervalFactor*r.BaseInterval, capped))
	if r.MaxInterval < r.BaseInterval {
		s.Get("max_interval").Failf("Envoy refuses a max_interval below the base_interval; raise it")
	}
}

func (r *Route) readHints(s config.Section) {
	for _, header := range s.Get("reset_headers").Items() {
		if format := header.Get("format").Text(); strings.EqualFold(header.Get("name").Text(), "retry-after") && (format == "" || format == "SECONDS") {
			r.MaxHint = defaultMaxHint
		} else {
			s.Policy.NotModelledf(header, "this one of reset_headers: only Retry-After, in seconds, is read")
		}
	}
	if r.MaxHint > 0 {
		r.MaxHint = s.Length("max_interval", durations, defaultMaxHint, config.Key{})
	}
}
