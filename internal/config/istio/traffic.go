package istio

import (
	"cmp"
	"strconv"

	"github.com/drover/drover/internal/config"
	"github.com/drover/drover/internal/config/envoy"
	"github.com/drover/drover/internal/text"
	"github.com/drover/drover/policies"
)

// readLimit reads a number for which Istio cannot tell 0 from none.
func readLimit(s config.Section, name string, usual, most int) int {
	at := s.Get(name)
	if at.Text() == "0" {
		s.Policy.Hazardf(at, "Istio takes a %s of 0 as not set", name)
	}
	limit := cmp.Or(at.Int(0, 0, most), usual)
	s.Offer(name, at, config.Whole(1, most), text.If(limit < envoy.Unlimited, strconv.Itoa(limit)), config.Key{})
	return limit
}

func readPool(route *envoy.Route, s config.Section) {
	tcp, http := s.Sub("tcp"), s.Sub("http")
	s.Known(dropped, "tcp", "http")
	tcp.Known(dropped, tcpKeys...)
	http.Known(dropped, httpKeys...)
	limit := func(s config.Section, name string) int { return readLimit(s, name, envoy.Unlimited, envoy.Unlimited) }
	route.Connect = tcp.Length("connectTimeout", durations, defaultConnect, config.Key{})
	route.MaxConnections = limit(tcp, "maxConnections")
	route.MaxPending, route.MaxRequests = limit(http, "http1MaxPendingRequests"), limit(http, "http2MaxRequests")
	if atOnce := limit(http, "maxRetries"); atOnce < envoy.Unlimited {
		route.RetriesAtOnce = &policies.InFlight{Min: atOnce}
	}
	if route.MaxConnections < envoy.Unlimited {
		route.AssumeProtocol(s.Policy, http.Get("h2UpgradePolicy").Text() == "UPGRADE")
	} else {
		http.Omit("with no maxConnections, requests wait only while connections open, which is taken to need no time", "http1MaxPendingRequests")
	}
	http.Omit("a connection takes any number of streams", "maxConcurrentStreams")
}

func readBudget(route *envoy.Route, s config.Section, maxRetries config.Node) {
	s.Known(dropped, budgetKeys...)
	route.ReadBudget(s, envoy.Budget{
		PercentName: "percent", PercentAt: s.Get("percent"), Percent: s.Get("percent").Float(envoy.DefaultBudgetPercent, 0, 100),
		MinName: "minRetryConcurrency", Min: cmp.Or(s.Get("minRetryConcurrency").Int(0, 0, envoy.Unlimited), envoy.DefaultMinRetries), LeastMin: 1,
	})
	s.Omit("the budget counts the requests in flight, not recent ones", "budgetInterval")
	if s.Exists() && maxRetries.Exists() {
		s.Policy.Hazardf(maxRetries, "maxRetries has no effect beside a retryBudget")
	}
}

func readBalancer(route *envoy.Route, s config.Section, avoidTried config.Node) {
	hashed := s.Get("consistentHash").Exists()
	route.SkipTried = avoidTried.Bool(!hashed)
	route.Strategy = cmp.Or(envoy.Strategies[s.Get("simple").Rendered()], policies.LeastBusy)
	if hashed || s.Get("simple").Text() == "PASSTHROUGH" {
		route.Strategy = policies.RandomMember
		s.Omit("hosts are picked at random", "consistentHash", "simple")
	}
	s.Omit("all hosts are alike, and in one locality", "localityLbSetting", "zoneAwareLbSetting", "backendUtilization", "warmup", "warmupDurationSecs")
}

func readOutliers(s config.Section) *envoy.OutlierDetection {
	s.Known(dropped, outlierKeys...)
	streak := func(name string, usual int) envoy.Streak {
		return envoy.Streak{Failures: s.Count(name, usual, envoy.Unlimited, config.Key{}), Enforcing: 100}
	}
	o := &envoy.OutlierDetection{
		Consecutive5xx:     streak("consecutive5xxErrors", envoy.DefaultStreak),
		ConsecutiveGateway: streak("consecutiveGatewayErrors", 0),
		SplitLocal:         s.Get("splitExternalLocalOriginErrors").Bool(false),
		Interval:           s.Period("interval", durations, envoy.DefaultInterval, config.Key{}),
		BaseEjectionTime:   s.Period("baseEjectionTime", durations, envoy.DefaultBaseEjectionTime, config.Key{}),
		MaxEjectionPercent: readLimit(s, "maxEjectionPercent", envoy.DefaultMaxEjectionPercent, 100),
		PanicThreshold:     float64(s.Count("minHealthPercent", 0, 100, config.Key{})),
	}
	o.MaxEjectionTime = max(policies.Duration(envoy.DefaultMaxEjectionTime), o.BaseEjectionTime)
	if local := s.Get("consecutiveLocalOriginFailures"); o.SplitLocal {
		o.ConsecutiveLocal = envoy.Streak{Failures: readLimit(s, "consecutiveLocalOriginFailures", envoy.DefaultStreak, envoy.Unlimited), Enforcing: 100}
		s.Omit(envoy.SplitCaveat, "splitExternalLocalOriginErrors")
	} else if local.Exists() {
		s.Policy.Hazardf(local, "consecutiveLocalOriginFailures has no effect without splitExternalLocalOriginErrors")
	}
	if old := s.Get("consecutiveErrors"); old.Exists() {
		s.Policy.Hazardf(old, "Istio no longer reads consecutiveErrors; write consecutive5xxErrors")
	}
	s.Omit("only streaks of 5xx, timeouts and lost connections eject a host", "outlierDetectionHttpErrorCodes", "failurePercentageThreshold")
	o.Review(s.Policy, s.Get("maxEjectionPercent"), 0)
	return o
}
