// Package resilience4j reads the resilience4j settings in the application.yml of a Spring Boot service.
// Each name of an instance becomes a policy, with a layer for each module that has an instance of that name.
package resilience4j

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/drover/drover/internal/config"
	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/policies"
)

// Format is that of resilience4j in Spring Boot.
var Format = &config.Format{
	Name:  "resilience4j",
	Basis: "The reading follows the source of resilience4j 2 and of Spring Boot, and was not run against them.",
	Recognizes: func(document config.Node) bool {
		return slices.ContainsFunc(flatten(document, nil), property.isResilience4j)
	},
	Read: read,
}

// module is one kind of protection.
type module struct {
	name     string
	orderKey string
	keys     []string // of its instances and configs
	build    func(*builder, chain) policies.Layer
}

const (
	breakerModule     = "circuitbreaker"
	timeLimiterModule = "timelimiter"
	bulkheadModule    = "bulkhead"
	threadPoolModule  = "thread-pool-bulkhead"

	defaultConfig = "default"
	noInstance    = "none"
)

// modules are in their usual order, outermost first.
var modules = []module{
	{"retry", "retryAspectOrder", strings.Fields(`maxAttempts waitDuration enableExponentialBackoff exponentialBackoffMultiplier
		exponentialMaxWaitDuration enableRandomizedWait randomizedWaitFactor retryExceptions ignoreExceptions retryExceptionPredicate
		resultPredicate intervalBiFunction consumeResultBeforeRetryAttempt failAfterMaxAttempts`), (*builder).retry},
	{breakerModule, "circuitBreakerAspectOrder", strings.Fields(`slidingWindowType slidingWindowSize minimumNumberOfCalls
		failureRateThreshold slowCallRateThreshold slowCallDurationThreshold waitDurationInOpenState enableExponentialBackoff
		exponentialBackoffMultiplier exponentialMaxWaitDurationInOpenState enableRandomizedWait randomizedWaitFactor
		permittedNumberOfCallsInHalfOpenState maxWaitDurationInHalfOpenState transitionToStateAfterWaitDuration
		automaticTransitionFromOpenToHalfOpenEnabled recordExceptions ignoreExceptions recordFailurePredicate ignoreExceptionPredicate
		recordResultPredicate initialState ignoreClassBindingExceptions slidingWindowSynchronizationStrategy`), (*builder).breaker},
	{"ratelimiter", "rateLimiterAspectOrder", strings.Fields("limitForPeriod limitRefreshPeriod timeoutDuration subscribeForEvents"), (*builder).rateLimiter},
	{timeLimiterModule, "timeLimiterAspectOrder", strings.Fields("timeoutDuration cancelRunningFuture"), (*builder).timeLimiter},
	{bulkheadModule, "bulkheadAspectOrder", strings.Fields("maxConcurrentCalls maxWaitDuration"), (*builder).bulkhead},
	{threadPoolModule, "", strings.Fields("maxThreadPoolSize coreThreadPoolSize queueCapacity keepAliveDuration contextPropagators"), (*builder).threadPool},
}

// commonKeys are accepted in any module. All but the first only concern monitoring.
var commonKeys = strings.Fields("baseConfig eventConsumerBufferSize registerHealthIndicator allowHealthIndicatorToFail writableStackTraceEnabled")

// builder makes the policy of one name.
type builder struct {
	*settings
	policy   *config.Policy
	applied  map[string]string // the instance of each module that wraps the call
	inChains []string          // every exception class that they name
	classes  map[string]string // what each of them usually stands for, which is the same in every list
}

func read(in *config.Input) {
	documents := slicex.Map(in.Documents, newDocument)
	profiles := usualProfiles(documents)
	active := slicex.Map(strings.Split(in.Assumed("profiles", profiles), ","), strings.TrimSpace)
	s := newSettings(in, activeProperties(in, documents, slicex.Filter(active, func(name string) bool { return name != "" })))
	names := s.names
	if len(names) == 0 && len(s.sections) > 0 {
		names = []string{defaultConfig}
	}
	hasProfiles := slices.ContainsFunc(documents, func(d document) bool { return d.condition.Exists() || d.fileProfile != "" })
	for _, name := range names {
		in.AddPolicy(name, func(policy *config.Policy) {
			if hasProfiles {
				policy.Assume("profiles", profiles, "the active Spring profiles")
			}
			b := &builder{settings: s, policy: policy, applied: map[string]string{}, classes: map[string]string{}}
			b.addLayers(name)
		})
	}
}

func (b *builder) addLayers(name string) {
	var used []module
	for _, m := range modules {
		if instance := b.assumeInstance(m, name); instance != noInstance {
			b.applied[m.name], used = instance, append(used, m)
		}
	}
	slices.SortStableFunc(used, func(x, y module) int { return cmp.Compare(b.order(x), b.order(y)) })
	chains := slicex.Map(used, func(m module) chain { return b.chain(m.name, b.applied[m.name]) })
	for _, c := range chains {
		b.inChains = slices.Concat(b.inChains, c.get("retryExceptions").items, c.get("recordExceptions").items, c.get("ignoreExceptions").items)
	}
	b.policy.Layers = policies.Policy{}
	for i, m := range used {
		b.policy.Layers = append(b.policy.Layers, m.build(b, chains[i]))
	}
}

// assumeInstance returns the module's instance for a policy. Annotations in the code settle that, and not the file.
func (b *builder) assumeInstance(m module, name string) string {
	section := b.sections[m.name]
	if section == nil {
		return noInstance
	}
	usual := noInstance
	described := section.instances[name] != nil || len(b.names) == 0 && section.configs[defaultConfig] != nil
	if described && (m.name != threadPoolModule || b.applied[bulkheadModule] == "") {
		usual = name
	}
	shown := config.Quote(usual)
	instance := b.policy.Assume(m.name, shown, "the instance that wraps the call")
	if instance == shown {
		return usual
	}
	if instance != noInstance && instance != defaultConfig && section.instances[instance] == nil {
		b.policy.FailAssumption(m.name, "there is no such instance; write none, default or one of the file's")
		return noInstance
	}
	return instance
}

// order is lower for an outer layer. The usual orders are the last few that Java's int has.
func (b *builder) order(m module) int {
	if m.name == threadPoolModule {
		m = modules[len(modules)-2]
	}
	usual := math.MaxInt32 - len(modules) + 1 + slices.IndexFunc(modules, func(other module) bool { return other.name == m.name })
	if section := b.sections[m.name]; section != nil {
		return section.order.whole(usual, math.MinInt32)
	}
	return usual
}
