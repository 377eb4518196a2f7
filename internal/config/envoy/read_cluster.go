package envoy

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/drover/drover/internal/config"
	"github.com/drover/drover/internal/units"
	"github.com/drover/drover/policies"
)

// Envoy's defaults for a cluster.
const (
	defaultConnect       = 5 * time.Second
	defaultThreshold     = 1024
	defaultRetriesAtOnce = 3

	DefaultBudgetPercent      = 20
	DefaultMinRetries         = 3
	DefaultStreak             = 5
	DefaultInterval           = 10 * time.Second
	DefaultBaseEjectionTime   = 30 * time.Second
	DefaultMaxEjectionTime    = 300 * time.Second
	DefaultMaxEjectionPercent = 10
)

// Strategies has the nearest strategy for each load balancer that does not hash.
var Strategies = map[string]policies.Strategy{"ROUND_ROBIN": policies.RoundRobin, "LEAST_REQUEST": policies.LeastBusy, "RANDOM": policies.RandomMember}

func (r *Route) readCluster(s config.Section, priority string) {
	s.Known(refused, clusterKeys...)
	r.Connect = s.Length("connect_timeout", durations, defaultConnect, config.Key{})
	r.Strategy = Strategies[cmp.Or(s.Get("lb_policy").Rendered(), "ROUND_ROBIN")]
	if r.Strategy == "" {
		r.Strategy = policies.RandomMember
		s.Omit("hosts are picked at random", "lb_policy")
	}
	options := s.Get("typed_extension_protocol_options", "envoy.extensions.upstreams.http.v3.HttpProtocolOptions")
	r.HTTP2 = s.Get("http2_protocol_options").Or(options.Get("explicit_http_config", "http2_protocol_options")).Exists()
	if negotiated := options.Get("auto_config").Or(options.Get("use_downstream_protocol_config")); negotiated.Exists() {
		r.AssumeProtocol(s.Policy, false)
	}
	s.Omit("no host is taken out by a health check", "health_checks")
	s.Omit("hosts are picked by lb_policy, from all of them", "load_balancing_policy", "lb_subset_config", "cluster_type")
	s.Omit("only the thresholds of the whole cluster apply", "circuit_breakers.per_host_thresholds")

	hosts := countHosts(s)
	r.readThresholds(thresholdsOf(s.Sub("circuit_breakers"), cmp.Or(priority, "DEFAULT")))
	if outliers := s.Sub("outlier_detection"); outliers.Exists() {
		r.Outliers = readOutliers(outliers)
		panicAt := s.Get("common_lb_config", "healthy_panic_threshold")
		r.Outliers.PanicThreshold = math.Trunc(percent(panicAt, 50))
		r.Outliers.Review(s.Policy, outliers.Get("max_ejection_percent"), hosts)
		s.Omit("in a panic, calls go to every host", "common_lb_config.zone_aware_lb_config.fail_traffic_on_panic")
		s.Omit("the default of 140 applies, so there is no panic while 72% of the hosts are healthy", "load_assignment.policy.overprovisioning_factor")
	}
}

// AssumeProtocol asks for the version of HTTP, which decides whether requests wait for connections.
func (r *Route) AssumeProtocol(policy *config.Policy, http2 bool) {
	usual := "http1"
	if http2 {
		usual = "http2"
	}
	r.HTTP2 = policy.Assume("protocol", usual, "in http1 each request needs a connection to the upstream, and in http2 they share one", "http1", "http2") == "http2"
}

// percent reads the message Percent, in which a missing value is 0.
func percent(node config.Node, usual float64) float64 {
	if !node.Exists() {
		return usual
	}
	if !node.IsMap() {
		node.Failf("Envoy takes a percentage as in {value: 20}")
	}
	return node.Get("value").Float(0, 0, 100)
}

// countHosts returns the number of hosts, or 0 if they are discovered.
func countHosts(s config.Section) (hosts int) {
	groups := s.Get("load_assignment", "endpoints")
	for _, group := range groups.Items() {
		hosts += len(group.Get("lb_endpoints").Items())
		if priority := group.Get("priority"); priority.Int(0, 0, Unlimited) > 0 {
			s.Policy.NotModelledf(priority, "priority: all hosts have the same")
		}
	}
	if hosts > 1 {
		s.Policy.NotModelledf(groups, "the %d endpoints: the hosts are the replicas of the scenario's upstream, so give it as many", hosts)
	}
	if s.Get("type").Text() == "STRICT_DNS" {
		return 0
	}
	return hosts
}

// thresholdsOf returns the first thresholds of a priority, or the place for them if they can be added.
func thresholdsOf(s config.Section, priority string) config.Section {
	s = s.Sub("thresholds")
	items := s.Items()
	i := slices.IndexFunc(items, func(item config.Node) bool { return cmp.Or(item.Get("priority").Text(), "DEFAULT") == priority })
	switch {
	case i >= 0:
		s.Node = items[i]
	case !s.Exists() && priority == "DEFAULT":
		s.Node = s.Item(1)
	default:
		s.Node = config.Node{}
	}
	return s
}

func (r *Route) readThresholds(s config.Section) {
	s.Known(refused, thresholdKeys...)
	limit := func(name string, usual, least int) int {
		value := min(s.Get(name).Int(usual, least, math.MaxUint32), Unlimited)
		s.Offer(name, s.Get(name), config.Whole(least, Unlimited), strconv.Itoa(value), config.Key{})
		return value
	}
	r.MaxConnections = max(1, limit("max_connections", defaultThreshold, 0))
	r.MaxPending, r.MaxRequests = limit("max_pending_requests", defaultThreshold, 0), limit("max_requests", defaultThreshold, 1)
	r.RetriesAtOnce = &policies.InFlight{Min: limit("max_retries", defaultRetriesAtOnce, 0)}

	budget := s.Sub("retry_budget")
	budget.Known(refused, "budget_percent", "budget_interval", "min_retry_concurrency")
	share, least := budget.Get("budget_percent"), budget.Get("min_retry_concurrency")
	r.ReadBudget(budget, Budget{
		PercentName: "budget_percent", PercentAt: share.Get("value"), Percent: percent(share, DefaultBudgetPercent),
		MinName: "min_retry_concurrency", Min: least.Int(DefaultMinRetries, 0, Unlimited),
	})
	budget.Omit("the budget counts the requests in flight, not recent ones", "budget_interval")
	switch atOnce := s.Get("max_retries"); {
	case budget.Exists() && atOnce.Exists():
		s.Policy.Hazardf(atOnce, "max_retries has no effect beside a retry_budget")
	case r.Retrying() && !budget.Exists() && !atOnce.Exists() && s.IsPlace():
		s.Policy.Hazardf(s.Node, "by default only %d retries can be under way at once in the whole cluster; set circuit_breakers' retry_budget", defaultRetriesAtOnce)
	}
}

// Budget is a retry budget's two settings, with the names that a format has for them.
type Budget struct {
	PercentName, MinName string
	PercentAt            config.Node
	Percent              float64
	Min, LeastMin        int
}

// ReadBudget puts the budget in the place of any limit on retries if its section exists, and offers its keys either way.
func (r *Route) ReadBudget(s config.Section, budget Budget) {
	var share, least string
	var how config.Key
	if s.Exists() {
		r.RetriesAtOnce = &policies.InFlight{Ratio: policies.Share(budget.Percent / 100), Min: budget.Min}
		share, least = units.FormatNumber(budget.Percent), strconv.Itoa(budget.Min)
	}
	switch {
	case r.Retrying() && s.Exists():
		how.Range = "5..50"
	case r.Retrying():
		// The share is of the requests in flight, so the default grows with a backlog and may not end an overload.
		const tightPercent = 5
		how.Budgets = []string{strconv.Itoa(DefaultBudgetPercent), strconv.Itoa(tightPercent)}
	}
	s.Offer(budget.PercentName, budget.PercentAt, config.Percent(config.Number(0, 100)), share, how)
	s.Offer(budget.MinName, s.Get(budget.MinName), config.Whole(budget.LeastMin, Unlimited), least, config.Key{})
}

func readOutliers(s config.Section) *OutlierDetection {
	s.Known(refused, outlierKeys...)
	count := func(name string, usual int) int { return s.Count(name, usual, Unlimited, config.Key{}) }
	share := func(name string, usual int) int { return s.Count(name, usual, 100, config.Key{}) }
	fixed := func(name string, usual int) int { return s.Get(name).Int(usual, 0, Unlimited) }
	o := &OutlierDetection{
		Consecutive5xx:     Streak{count("consecutive_5xx", DefaultStreak), share("enforcing_consecutive_5xx", 100)},
		ConsecutiveGateway: Streak{count("consecutive_gateway_failure", DefaultStreak), share("enforcing_consecutive_gateway_failure", 0)},
		SplitLocal:         s.Get("split_external_local_origin_errors").Bool(false),
		SuccessRate: RateRule{
			Threshold: float64(fixed("success_rate_stdev_factor", 1900)) / 1000, Enforcing: share("enforcing_success_rate", 100),
			Hosts: fixed("success_rate_minimum_hosts", 5), Requests: fixed("success_rate_request_volume", 100),
		},
		FailurePercentage: RateRule{
			Threshold: float64(share("failure_percentage_threshold", 85)), Enforcing: share("enforcing_failure_percentage", 0),
			Hosts: fixed("failure_percentage_minimum_hosts", 5), Requests: fixed("failure_percentage_request_volume", 50),
		},
		Interval:           s.Period("interval", durations, DefaultInterval, config.Key{}),
		BaseEjectionTime:   s.Period("base_ejection_time", durations, DefaultBaseEjectionTime, config.Key{}),
		Jitter:             policies.Duration(s.Length("max_ejection_time_jitter", durations, 0, config.Key{})),
		MaxEjectionPercent: share("max_ejection_percent", DefaultMaxEjectionPercent),
		AlwaysEjectOne:     s.Get("always_eject_one_host").Bool(false),
	}
	o.MaxEjectionTime = s.Period("max_ejection_time", durations, max(DefaultMaxEjectionTime, o.BaseEjectionTime.Std()), config.Key{})
	if o.MaxEjectionTime < o.BaseEjectionTime {
		s.Get("max_ejection_time").Failf("Envoy refuses a max_ejection_time below the base_ejection_time; raise it")
	}
	if o.SplitLocal {
		o.ConsecutiveLocal = Streak{count("consecutive_local_origin_failure", DefaultStreak), share("enforcing_consecutive_local_origin_failure", 100)}
		s.Omit(SplitCaveat+", and no rule on rates applies to them", "split_external_local_origin_errors")
	}
	if at := s.Get("consecutive_gateway_failure"); at.Exists() && !s.Get("enforcing_consecutive_gateway_failure").Exists() {
		s.Policy.Hazardf(at, "consecutive_gateway_failure ejects no host until enforcing_consecutive_gateway_failure is raised from 0")
	}
	if at := s.Get("failure_percentage_threshold"); at.Exists() && !s.Get("enforcing_failure_percentage").Exists() {
		s.Policy.Hazardf(at, "failure_percentage_threshold ejects no host until enforcing_failure_percentage is raised from 0")
	}
	s.Omit("only the built-in rules eject hosts", "monitors", "detect_degraded_hosts")
	return o
}

// SplitCaveat is how the layer differs from Envoy when local failures are counted apart.
const SplitCaveat = "local failures count as in a row until an answer comes, where in Envoy any new connection ends the streak"
