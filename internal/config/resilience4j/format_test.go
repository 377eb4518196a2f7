package resilience4j_test

import (
	_ "embed"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/config/configtest"
	"github.com/drover/drover/policies"
)

//go:embed testdata/application.yml
var service string

func TestFindings(t *testing.T) {
	retry := func(keys string) string { return instance("retry", "waitDuration: 1s, "+keys) }
	breaker := func(keys string) string { return instance("circuitbreaker", keys) }
	for want, text := range map[string]string{
		"1: resilience4j ignores maxAttempt; did you mean maxAttempts?":     retry("maxAttempt: 2"),
		"2: resilience4j ignores instance; did you mean instances?":         retry("") + "resilience4j.retry.instance.b.maxAttempts: 1",
		"2: resilience4j ignores retrys; did you mean retry?":               retry("") + "resilience4j.retrys.instances.a.maxAttempts: 1",
		"1: exponentialMaxWaitDuration is dropped, since exponentialBackof": retry("enableExponentialBackoff: true, exponentialMaxWaitDuration: 5s"),
		"1: exponentialMaxWaitDuration is dropped, since randomizedWaitFac": retry(
			"enableExponentialBackoff: true, exponentialMaxWaitDuration: 5s, exponentialBackoffMultiplier: 2, enableRandomizedWait: true"),
		"1: enableExponentialBackoff has no effect, since it is not": instance("retry", "enableExponentialBackoff: true"),
		"2: randomizedWaitFactor has no effect, since it is not":     retry("enableRandomizedWait: true") + configs("retry", "default: {randomizedWaitFactor: 0.1}"),
		"1: exponentialBackoffMultiplier has no effect without":      retry("exponentialBackoffMultiplier: 2"),
		"1: the retry also repeats calls that the open breaker":      retry("") + breaker(""),
		"1: retryExceptions leaves out the time limiter's timeouts":  retry("retryExceptions: java.io.IOException") + instance("timelimiter", ""),
		"1: Spring's and Feign's clients wrap IOException":           retry("retryExceptions: [java.io.IOException, " + serverError + "]"),
		"1: minimumNumberOfCalls is lowered":                         breaker("slidingWindowSize: 5, minimumNumberOfCalls: 10"),
		"1: no call counts as slow before 60 s":                      breaker("slowCallRateThreshold: 50"),
		"1: resilience4j refuses a breaker with both":                breaker("enableExponentialBackoff: true, enableRandomizedWait: true"),
		"1: the rate limiter limits nothing":                         instance("ratelimiter", "limitForPeriod: 5"),
	} {
		assert.Contains(t, configtest.Lines(configtest.Read(t, text, "name: a").Policy().AllFindings().Hazards), want)
	}
	for want, text := range map[string]string{
		"1: intervalBiFunction: ":                retry("intervalBiFunction: com.acme.Wait"),
		"1: initialState: ":                      breaker("initialState: METRICS_ONLY"),
		"1: the environment can replace":         retry("maxAttempts: '${TRIES:2}'"),
		"1: the pool grows from 2 threads to 8":  instance("thread-pool-bulkhead", "coreThreadPoolSize: 2, maxThreadPoolSize: 8"),
		"2: a CompletableFuture that times out ": instance("bulkhead", "") + instance("timelimiter", ""),
	} {
		assert.Contains(t, configtest.Lines(configtest.Read(t, text, "").Policy().AllFindings().NotModelled), want)
	}
}

func TestBadInput(t *testing.T) {
	for want, text := range map[string]string{
		"a whole number with a unit":     instance("retry", "waitDuration: 1.5s"),
		"expected a whole number from 1": instance("retry", "maxAttempts: 0"),
		"expected a number":              instance("circuitbreaker", "failureRateThreshold: 50%"),
		"COUNT_BASED, TIME_BASED":        instance("circuitbreaker", "slidingWindowType: calls"),
		"names no config":                instance("retry", "baseConfig: missing"),
		"in a circle":                    instance("retry", "baseConfig: b") + configs("retry", "b: {baseConfig: c}, c: {baseConfig: b}"),
		"the full names of classes":      instance("retry", "retryExceptions: [IOException]"),
		"is a placeholder":               instance("retry", "maxAttempts: '${TRIES}'"),
	} {
		_, err := configtest.Open(configtest.Save(t, "application.yml", text), "")
		assert.ErrorContains(t, err, want)
	}
}

func TestProfiles(t *testing.T) {
	attempts := func(n int) string { return instance("retry", fmt.Sprint("maxAttempts: ", n)) }
	text := "spring.profiles.active: ${PROFILE:dev}\n" + attempts(1) +
		"---\nspring.config.activate.on-profile: dev\n" + attempts(2) +
		"---\nspring: {config.activate.on-profile: 'prod & !eu-west'}\n" + attempts(3)
	for keys, want := range map[string]int64{"": 2, "assume: {profiles: prod}": 3, "assume: {profiles: [prod, eu-west]}": 1} {
		assert.Equal(t, want, configtest.Read(t, text, keys).Layers().Review(policies.Facts{}).Attempts, keys)
	}
	assert.Equal(t, strings.Replace(text, "Attempts: 3", "Attempts: 7", 1), configtest.Written(t, text, "assume: {profiles: prod}, set: {retry.maxAttempts: 7}"))

	both, err := policies.Parse("policy.yaml", fmt.Appendf(nil, "[config: {file: [%q, %q]}]",
		configtest.Save(t, "application-load.yml", attempts(5)), configtest.Save(t, "application.yml", text)))
	require.NoError(t, err)
	assert.EqualValues(t, 5, both.Review(policies.Facts{}).Attempts)
}

func TestKeysThatMustBeWrittenTogether(t *testing.T) {
	added := func(text, set string) string {
		before := strings.Split(text, "\n")
		lines := strings.Split(configtest.Written(t, text, "set: {"+set+"}"), "\n")
		var changed []string
		for _, line := range lines {
			if len(before) > 0 && line == before[0] {
				before = before[1:]
			} else {
				changed = append(changed, strings.TrimSpace(line))
			}
		}
		assert.Empty(t, before, "every line is kept")
		return strings.Join(changed, "; ")
	}
	assert.Equal(t, "wait-duration: 1500ms; randomized-wait-factor: 0.3", added(service, "retry.waitDuration: 1.5s"))
	assert.Equal(t, "exponential-backoff-multiplier: 3; wait-duration: 200ms; randomized-wait-factor: 0.3", added(service, "retry.exponentialBackoffMultiplier: 3"))
	assert.Equal(t,
		"instances.orders.waitDurationInOpenState: 60s; instances.orders.enableExponentialBackoff: true; instances.orders.exponentialBackoffMultiplier: 3",
		added(service, "circuitbreaker.waitDurationInOpenState: 1m"))
	uncapped := "resilience4j.retry.instances.a:\n  waitDuration: 1s\n  enableExponentialBackoff: true\n  enableRandomizedWait: true\n"
	assert.Equal(t, "exponentialMaxWaitDuration: 2s; exponentialBackoffMultiplier: 1.5; randomizedWaitFactor: 0.5", added(uncapped, "retry.exponentialMaxWaitDuration: 2s"))
}

func TestRoundTrip(t *testing.T) {
	configtest.RoundTrip(t, service, "")
	configtest.RoundTrip(t, "resilience4j.retry.instances.a.maxAttempts: 2\n", "")
}

func FuzzRead(f *testing.F) {
	configtest.Fuzz(f, service,
		instance("thread-pool-bulkhead", "queueCapacity: 0")+instance("retry", "waitDuration: PT1S, retryExceptions: [a.B, java.io.IOException], baseConfig: b")+
			configs("retry", "b: {maxAttempts: '${N:2}'}")+"---\nspring.profiles: '!a'\n"+instance("bulkhead", "maxWaitDuration: 1"))
}
