package resilience4j_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/drover/drover/internal/config/configtest"
	"github.com/drover/drover/internal/hints"
	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/policies"
)

const (
	ms  = time.Millisecond
	sec = time.Second

	serverError = "org.springframework.web.client.HttpServerErrorException"
)

// instance is a line of a file, for the instance a of a module.
func instance(module, keys string) string {
	return "resilience4j." + module + ".instances.a: {" + keys + "}\n"
}

func configs(module, body string) string {
	return "resilience4j." + module + ".configs: {" + body + "}\n"
}

func layers(t *testing.T, text string) policies.Policy { return configtest.Read(t, text, "").Layers() }

// waits returns the gaps between the attempts of one call that always fails, with hints that resilience4j does not read.
func waits(t *testing.T, text string) (gaps []time.Duration) {
	_, attempts := configtest.Play(t, layers(t, text), func(configtest.Attempt) configtest.Reply {
		return configtest.Reply{Result: policies.Result{Outcome: 429, HasHint: true, Hint: time.Minute, Advice: hints.DoNotRetry}}
	}, 0)
	for i := range attempts[1:] {
		gaps = append(gaps, attempts[i+1].At-attempts[i].At)
	}
	return gaps
}

func TestRetryWaits(t *testing.T) {
	const growing = "enableExponentialBackoff: true, exponentialBackoffMultiplier: 2, exponentialMaxWaitDuration: 3s"
	retry := func(keys string) string { return instance("retry", "maxAttempts: 4, "+keys) }
	for name, c := range map[string]struct {
		text string
		want []time.Duration
	}{
		"defaults":                   {instance("retry", ""), []time.Duration{500 * ms, 500 * ms}},
		"the usual multiplier":       {retry("waitDuration: 1s, enableExponentialBackoff: true"), []time.Duration{sec, 1500 * ms, 2250 * ms}},
		"a cap":                      {retry("waitDuration: 1s, " + growing), []time.Duration{sec, 2 * sec, 3 * sec}},
		"a cap with no multiplier":   {retry("waitDuration: 1s, enableExponentialBackoff: true, exponentialMaxWaitDuration: 1s"), []time.Duration{sec, 1500 * ms, 2250 * ms}},
		"flags with no wait":         {retry(growing) + configs("retry", "default: {waitDuration: 1s}"), []time.Duration{sec, sec, sec}},
		"flags are inherited":        {retry("waitDuration: 1s") + configs("retry", "default: {"+growing+"}"), []time.Duration{sec, 2 * sec, 3 * sec}},
		"baseConfig, then default":   {instance("retry", "baseConfig: b") + configs("retry", "default: {maxAttempts: 2}, b: {waitDuration: PT1.5S}"), []time.Duration{1500 * ms}},
		"relaxed keys":               {"resilience4j:\n  RETRY.instances:\n    a.max-attempts: 2\n    a:\n      wait_duration: 70\n", []time.Duration{70 * ms}},
		"only a default config":      {configs("retry", "default: {maxAttempts: 2, waitDuration: 1m}"), []time.Duration{time.Minute}},
		"a placeholder":              {"app.wait: 2s\n" + instance("retry", `maxAttempts: "${TRIES:2}", waitDuration: "${app.wait}"`), []time.Duration{2 * sec}},
		"late waits equal the cap":   {retry("waitDuration: 10s, enableRandomizedWait: true, randomizedWaitFactor: 0.5, " + growing), []time.Duration{3 * sec, 3 * sec, 3 * sec}},
		"a factor of 0 is no jitter": {retry("waitDuration: 1s, enableRandomizedWait: true, randomizedWaitFactor: 0"), []time.Duration{sec, sec, sec}},
	} {
		assert.Equal(t, c.want, waits(t, c.text), name)
	}
}

func TestTheFactorIsNotInheritedAndTheCapGoesWithIt(t *testing.T) {
	text := instance("retry", "waitDuration: 10s") + configs("retry", `default: {waitDuration: 1s, enableRandomizedWait: true,
  randomizedWaitFactor: 0.1, enableExponentialBackoff: true, exponentialBackoffMultiplier: 2, exponentialMaxWaitDuration: 3s}`)
	assert.Equal(t, 45*sec, layers(t, text).Review(policies.Facts{}).Backoff)
}

func TestExceptionsSelectFailures(t *testing.T) {
	outcomes := []policies.Outcome{400, 429, 503, policies.Network, policies.TimedOut, policies.BreakerOpen}
	for want, c := range map[string][2]string{
		"400 429 503 network timeout breaker_open": {"", ""},
		"503":                     {"retryExceptions: [" + serverError + ", java.io.IOException]", ""},
		"network timeout":         {"retryExceptions: java.io.IOException", ""},
		"429 network timeout":     {"retryExceptions: 'feign.FeignException$TooManyRequests, feign.RetryableException'", ""},
		"429 503":                 {"retryExceptions: [com.acme.Busy]", "assume: {Busy: [429, 503]}"},
		"503 network timeout":     {"retryExceptions: [com.acme.Busy], ignoreExceptions: [com.acme.Invalid]", ""},
		"400 429 network timeout": {"'ignoreExceptions[0]': " + serverError + ", 'ignoreExceptions[1]': io.github.resilience4j.circuitbreaker.CallNotPermittedException", ""},
		"":                        {"retryExceptions: [java.lang.IllegalStateException]", ""},
	} {
		policy := configtest.Read(t, instance("retry", c[0]), c[1]).Layers()
		retried := slicex.Filter(outcomes, func(outcome policies.Outcome) bool {
			_, attempts := configtest.Play(t, policy, configtest.Always(outcome), 0)
			return len(attempts) == 3
		})
		assert.Equal(t, want, strings.Join(slicex.Map(retried, policies.Outcome.String), " "), c[0])
	}
}

// script makes a call each second. In it x is a 503, b a 400, s a slow success, l a 503 after 4.5 s, h a hang, and . a success.
// It returns the script with a - for each call that the breaker refused.
func script(t *testing.T, text, calls string) string {
	endings, _ := configtest.Play(t, layers(t, text), func(a configtest.Attempt) (reply configtest.Reply) {
		reply.Outcome = map[byte]policies.Outcome{'x': 503, 'b': 400, 'l': 503}[calls[a.Call]]
		reply.Takes = map[byte]time.Duration{'s': 600 * ms, 'l': 4500 * ms, 'h': time.Hour}[calls[a.Call]]
		return reply
	}, configtest.Every(len(calls), sec)...)
	seen := []byte(calls)
	for i, ending := range endings {
		if ending.Outcome == policies.BreakerOpen {
			seen[i] = '-'
		}
	}
	return string(seen)
}

func TestBreaker(t *testing.T) {
	const small = "slidingWindowSize: 4, waitDurationInOpenState: 2500ms, permittedNumberOfCallsInHalfOpenState: 3, "
	for name, c := range map[string]struct{ keys, want string }{
		"defaults":                       {"", strings.Repeat("x.", 50) + strings.Repeat("-", 59) + "."},
		"the minimum is the window":      {small, "xxxx--....."},
		"old calls leave the window":     {small, "x...x...x..x--."},
		"probes are judged by the rate":  {small, "xxxx--x...xx.--.xx--."},
		"fewer probes than permitted":    {small + "minimumNumberOfCalls: 2", "xx--.x--....."},
		"a window in seconds":            {small + "slidingWindowType: time-based, minimumNumberOfCalls: 5", "xxxxxxxxxx"},
		"old seconds leave it":           {small + "slidingWindowType: TIME_BASED, minimumNumberOfCalls: 4", "......xx--."},
		"unrecorded is a success":        {small + "recordExceptions: [" + serverError + "]", "xbbbxbbbxx--."},
		"ignored is nothing":             {small + "ignoreExceptions: [" + serverError + "]", "bxxxxbxxxxbxb--xxxx...."},
		"slow calls have their own rate": {small + "slowCallDurationThreshold: 500ms, slowCallRateThreshold: 75", "xss.s--"},
		"a late result is a probe's":     {"slidingWindowSize: 2, waitDurationInOpenState: 1500ms, permittedNumberOfCallsInHalfOpenState: 2", "lxx-.-."},
		"hung probes keep it half open":  {small, "xxxx--hhh--------"},
		"unless the wait is limited":     {small + "maxWaitDurationInHalfOpenState: 4200ms", "xxxx--hhh----...."},
		"the open time grows":            {small + "enableExponentialBackoff: true, exponentialBackoffMultiplier: 2.2, exponentialMaxWaitDurationInOpenState: 6500ms", "xxxx--xxx-----xxx------...xxxx--."},
	} {
		assert.Equal(t, c.want, script(t, instance("circuitbreaker", c.keys), strings.ReplaceAll(c.want, "-", ".")), name)
	}
}

func TestABreakerPrefersAConfigOfItsOwnName(t *testing.T) {
	shared := configs("circuitbreaker", "default: {slidingWindowSize: 1, waitDurationInOpenState: 1ms}, a: {slidingWindowSize: 2}, b: {slidingWindowSize: 3}")
	assert.Equal(t, "xx--", script(t, instance("circuitbreaker", "")+shared, "xxxx"))
	assert.Equal(t, "xxx-", script(t, instance("circuitbreaker", "baseConfig: b")+shared, "xxxx"))
}

func TestTheAutomaticTransitionStartsTheHalfOpenClock(t *testing.T) {
	keys := "slidingWindowSize: 1, waitDurationInOpenState: 10s, maxWaitDurationInHalfOpenState: 1s, automaticTransitionFromOpenToHalfOpenEnabled: "
	for automatic, want := range map[string]policies.Outcome{"true": policies.BreakerOpen, "false": 503} {
		endings, _ := configtest.Play(t, layers(t, instance("circuitbreaker", keys+automatic)), configtest.Always(503), 0, 15*sec)
		assert.Equal(t, want, endings[1].Outcome)
	}
}

func TestRateLimiterReservesLaterPeriods(t *testing.T) {
	text := instance("ratelimiter", "limitForPeriod: 2, limitRefreshPeriod: 1s, timeoutDuration: 2500ms")
	for calls, refusedAt := range map[string]time.Duration{"blocking": 2500 * ms, "reactive": 0} {
		policy := configtest.Read(t, text, "assume: {calls: "+calls+"}").Layers()
		endings, _ := configtest.Play(t, policy, configtest.Always(policies.OK), 0, 0, 0, 0, 0, 0, 0, 10*sec, 10*sec, 10*sec)
		assert.Equal(t, []configtest.Ending{
			{}, {}, {At: sec}, {At: sec}, {At: 2 * sec}, {At: 2 * sec}, {Outcome: policies.Limited, At: refusedAt}, {At: 10 * sec}, {At: 10 * sec}, {At: 11 * sec},
		}, endings)
	}
}

func TestTheTimeLimiterIsForEachAttemptAndIncludesTheBulkhead(t *testing.T) {
	hang := func(configtest.Attempt) configtest.Reply { return configtest.Reply{Takes: time.Hour} }
	endings, _ := configtest.Play(t, layers(t, instance("timelimiter", "")+instance("retry", "")), hang, 0)
	assert.Equal(t, configtest.Ending{Outcome: policies.TimedOut, At: 4 * sec}, endings[0])
	endings, _ = configtest.Play(t, layers(t, instance("timelimiter", "")+instance("bulkhead", "maxConcurrentCalls: 1, maxWaitDuration: 5s")), hang, 0, 500*ms)
	assert.Equal(t, configtest.Ending{Outcome: policies.TimedOut, At: 1500 * ms}, endings[1])
}

func TestBulkheads(t *testing.T) {
	slow := func(configtest.Attempt) configtest.Reply { return configtest.Reply{Takes: sec} }
	for text, want := range map[string]int{instance("bulkhead", ""): 25, instance("thread-pool-bulkhead", ""): 104} {
		_, attempts := configtest.Play(t, layers(t, text), slow, configtest.Every(120, ms)...)
		assert.Len(t, attempts, want)
	}
}

func TestOrderOfTheLayers(t *testing.T) {
	var text string
	for _, module := range []string{"bulkhead", "thread-pool-bulkhead", "timelimiter", "ratelimiter", "circuitbreaker", "retry"} {
		text += instance(module, "")
	}
	kinds := func(text, keys string) string {
		return strings.Join(slicex.Map(configtest.Read(t, text, keys).Layers(), policies.Layer.Kind), " ")
	}
	assert.Equal(t, "retry circuitbreaker ratelimiter timeout bulkhead", kinds(text, ""))
	assert.Equal(t, "circuitbreaker retry bulkhead",
		kinds(text+"resilience4j.circuitbreaker.circuit-breaker-aspect-order: 1", "assume: {ratelimiter: none, timelimiter: none}"))
	assert.Equal(t, "retry circuitbreaker",
		kinds(instance("retry", "")+"resilience4j.circuitbreaker.instances.other: {}", "name: a, assume: {circuitbreaker: other}"))
}
