package litellm_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/config/configtest"
	"github.com/drover/drover/internal/hints"
	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/policies"
)

const (
	ms  = time.Millisecond
	sec = time.Second

	old, current = "1.82", "current"
)

// proxy is a file. Each deployment is its group's letter and any parameters. Group a is the one called.
type proxy struct {
	deployments []string
	router      string
	more        string
}

var lone, pair = []string{"a"}, []string{"a", "a"}

func (p proxy) text() string {
	text := "model_list:\n"
	for _, d := range p.deployments {
		text += fmt.Sprintf("  - {model_name: %c, litellm_params: {model: openai/m, %s}}\n", d[0], d[1:])
	}
	return text + "router_settings: {" + p.router + "}\n" + p.more
}

// layers sends each deployment of group a to an upstream named by its number. Other groups go to primary.
func (p proxy) layers(t *testing.T, version string) policies.Policy {
	var upstreams []string
	for i := range slicex.Count(p.deployments, func(d string) bool { return d[0] == 'a' }) {
		upstreams = append(upstreams, fmt.Sprint(i+1))
	}
	keys := fmt.Sprintf("name: a, assume: {version: %s, upstream.a: [%s]}", version, strings.Join(upstreams, ","))
	return configtest.Read(t, p.text(), keys).Layers()
}

func reply(outcome policies.Outcome, takes time.Duration) configtest.Reply {
	return configtest.Reply{Result: policies.Result{Outcome: outcome}, Takes: takes}
}

func hinting(hint time.Duration) func(configtest.Attempt) configtest.Reply {
	return func(configtest.Attempt) configtest.Reply {
		return configtest.Reply{Result: policies.Result{Outcome: 429, HasHint: true, Hint: hint}}
	}
}

func failingAt(upstream string, serve func(configtest.Attempt) configtest.Reply) func(configtest.Attempt) configtest.Reply {
	return func(a configtest.Attempt) configtest.Reply {
		if a.Upstream == upstream {
			return serve(a)
		}
		return configtest.Reply{}
	}
}

// route writes the upstream of each attempt, with a space between calls and p for primary.
func route(attempts []configtest.Attempt) (text string) {
	for i, a := range attempts {
		if i > 0 && a.Call != attempts[i-1].Call {
			text += " "
		}
		text += a.Upstream[:1]
	}
	return text
}

func TestHowManyAttemptsAFailingCallMakes(t *testing.T) {
	const noCooling = "disable_cooldowns: true"
	three := []string{"a", "b", "c"}
	cycle := "num_retries: 0, fallbacks: [{a: [b, c]}, {b: [a, c]}, {c: [a, b]}]"
	for name, c := range map[string]struct {
		proxy
		outcome      policies.Outcome
		old, current int
	}{
		"default":                  {proxy{lone, "", ""}, 503, 3, 3},
		"408":                      {proxy{lone, "", ""}, 408, 3, 3},
		"409":                      {proxy{lone, "", ""}, 409, 3, 3},
		"spent quota":              {proxy{lone, "", ""}, policies.Quota, 3, 3},
		"reset":                    {proxy{lone, "", ""}, policies.Network, 3, 3},
		"400":                      {proxy{lone, "", ""}, 400, 1, 1},
		"404":                      {proxy{pair, noCooling, ""}, 404, 1, 1},
		"403 alone":                {proxy{lone, "", ""}, 403, 3, 1},
		"401 alone":                {proxy{lone, noCooling, ""}, 401, 1, 1},
		"401 in a group":           {proxy{pair, noCooling, ""}, 401, 3, 3},
		"all cooling":              {proxy{pair, "num_retries: 9", ""}, 429, 2, 2},
		"litellm_settings wins":    {proxy{lone, "num_retries: 1", "litellm_settings: {num_retries: 4}"}, 503, 5, 5},
		"a deployment's own":       {proxy{[]string{"a num_retries: 3"}, "num_retries: 1", ""}, 503, 16, 4},
		"max_retries":              {proxy{[]string{"a max_retries: 7"}, "", ""}, 503, 3, 3},
		"policy retries a 400":     {proxy{lone, "retry_policy: {BadRequestErrorRetries: 4}", ""}, 400, 5, 5},
		"policy for another kind":  {proxy{lone, "retry_policy: {RateLimitErrorRetries: 4}", ""}, 503, 3, 3},
		"policy of the group":      {proxy{lone, "retry_policy: {TimeoutErrorRetries: 4}, model_group_retry_policy: {a: {TimeoutErrorRetries: 0}}", ""}, 504, 1, 1},
		"policy for a 500":         {proxy{lone, "retry_policy: {InternalServerErrorRetries: 0}", ""}, 500, 3, 1},
		"policy for the rest":      {proxy{lone, "retry_policy: {DefaultRetries: 1}", ""}, 502, 3, 2},
		"a 400 falls back":         {proxy{three, "fallbacks: [{a: [b]}]", ""}, 400, 2, 2},
		"fallbacks are retried":    {proxy{three, "", "litellm_settings: {fallbacks: [{a: [b]}, {b: [c]}]}"}, 503, 9, 9},
		"a cycle":                  {proxy{three, cycle, ""}, 503, 25, 3},
		"two default_fallbacks":    {proxy{three, "num_retries: 0, default_fallbacks: [b, c]", ""}, 503, 10, 3},
		"max_fallbacks":            {proxy{three, "num_retries: 0, max_fallbacks: 1, fallbacks: [{a: [b]}, {b: [c]}]", ""}, 503, 2, 2},
		"an alias":                 {proxy{three, "num_retries: 0, model_group_alias: {z: b}, fallbacks: [{a: [z]}]", ""}, 503, 2, 2},
		"each order has a loop":    {proxy{[]string{"a order: 1", "a order: 2"}, noCooling, ""}, 503, 3, 6},
		"enable_weighted_failover": {proxy{pair, "num_retries: 0, enable_weighted_failover: true", ""}, 503, 1, 2},
	} {
		t.Run(name, func(t *testing.T) {
			for version, want := range map[string]int{old: c.old, current: c.current} {
				layers := c.layers(t, version)
				endings, attempts := configtest.Play(t, layers, configtest.Always(c.outcome), 0)
				assert.Len(t, attempts, want, version)
				assert.Equal(t, c.outcome, endings[0].Outcome, version)
				worst := layers.Review(policies.Facts{})
				assert.LessOrEqual(t, int64(want), worst.Attempts, version)
				assert.LessOrEqual(t, endings[0].At, worst.Backoff, version)
			}
		})
	}
}

func TestTheWorstCaseOfTheDefaultsIsExact(t *testing.T) {
	worst := proxy{lone, "timeout: 10", ""}.layers(t, current).Review(policies.Facts{})
	assert.Equal(t, policies.Review{Attempts: 3, Wait: 35750 * ms, HintedWait: 212250 * ms, Backoff: 5750 * ms}, worst)
}

// LiteLLM takes the code in an error object as its status, and the null of a server error as a 500.
func TestAnErrorObjectOrBrokenJSONInA200IsRetried(t *testing.T) {
	for _, outcome := range []policies.Outcome{500, policies.Network} {
		_, attempts := configtest.Play(t, proxy{lone, "", ""}.layers(t, old), func(configtest.Attempt) configtest.Reply {
			return configtest.Reply{Result: policies.Result{Outcome: outcome, Body: policies.ContentFault}}
		}, 0)
		assert.Len(t, attempts, 3)
	}
}

func TestALoneDeploymentWaitsAfterEveryAttempt(t *testing.T) {
	for name, c := range map[string]struct {
		router string
		serve  func(configtest.Attempt) configtest.Reply
		waits  []time.Duration
	}{
		"backoff":      {"num_retries: 5", configtest.Always(503), []time.Duration{500 * ms, sec, 2 * sec, 4 * sec, 8 * sec, 8 * sec}},
		"a floor":      {"num_retries: 3, retry_after: 3", configtest.Always(503), []time.Duration{3 * sec, 3 * sec, 3 * sec, 4 * sec}},
		"a high floor": {"num_retries: 1, retry_after: 30", configtest.Always(503), []time.Duration{8 * sec, 8 * sec}},
		"a hint":       {"num_retries: 1", hinting(19100 * ms), []time.Duration{20 * sec, 20 * sec}},
		"other hints": {"num_retries: 1", func(configtest.Attempt) configtest.Reply {
			return configtest.Reply{Result: policies.Result{Outcome: 429, HasHint: true, Hint: 9 * sec, HintSource: hints.FromReset, Advice: hints.DoNotRetry}}
		}, []time.Duration{500 * ms, sec}},
		"too long hint": {"num_retries: 1", hinting(61 * sec), []time.Duration{500 * ms, sec}},
	} {
		endings, attempts := configtest.Play(t, proxy{lone, c.router, ""}.layers(t, old), c.serve, 0)
		times := append(slicex.Map(attempts, func(a configtest.Attempt) time.Duration { return a.At }), endings[0].At)
		require.Len(t, attempts, len(c.waits), name)
		for i, least := range c.waits {
			jitter := times[i+1] - times[i] - least
			assert.True(t, jitter > 0 && jitter < 750*ms, "%s: wait %d is %s over %s", name, i+1, jitter, least)
		}
	}
}

func TestAGroupRetriesAtOnceAndOnlyTheOldVersionOnTheSameDeployment(t *testing.T) {
	for version, same := range map[string]bool{old: true, current: false} {
		endings, attempts := configtest.Play(t, proxy{pair, "num_retries: 1, disable_cooldowns: true", ""}.layers(t, version), configtest.Always(503), configtest.Every(20, sec)...)
		assert.Equal(t, same, strings.Contains(route(attempts), "11"), version)
		assert.Equal(t, 19*sec, endings[19].At)
		assert.Equal(t, []int{0, 1}, []int{attempts[0].Repeats, attempts[1].Repeats})
	}
}

func TestTimeouts(t *testing.T) {
	for want, p := range map[time.Duration]proxy{
		6000 * sec: {lone, "num_retries: 0", ""},
		9 * sec:    {lone, "num_retries: 0", "litellm_settings: {request_timeout: 9}"},
		5 * sec:    {lone, "num_retries: 0, timeout: 5, stream_timeout: 1", "litellm_settings: {request_timeout: 9}"},
		1500 * ms:  {[]string{"a timeout: 1.5"}, "num_retries: 0, timeout: 5", ""},
	} {
		endings, _ := configtest.Play(t, p.layers(t, current), func(configtest.Attempt) configtest.Reply { return reply(policies.OK, 3*time.Hour) }, 0)
		assert.Equal(t, configtest.Ending{Outcome: policies.TimedOut, At: want}, endings[0])
	}
}

func TestCooldowns(t *testing.T) {
	const once, spare = "num_retries: 0, ", "num_retries: 0, fallbacks: [{a: [b]}], "
	heavy, withSpare := []string{"a weight: 1e9", "a weight: 1"}, []string{"a", "b"}
	alternate := func(a configtest.Attempt) configtest.Reply { return reply(policies.Outcome(503*(1-a.Call%2)), 0) }
	for name, c := range map[string]struct {
		proxy
		serve        func(configtest.Attempt) configtest.Reply
		old, current string // the route of 9 calls, a second apart; current is left out if it is the same
	}{
		"a 429 in a group":     {proxy{heavy, once, ""}, configtest.Always(429), "1 2 2 2 2 1 2 2 2", ""},
		"the error rate":       {proxy{heavy, once, ""}, configtest.Always(503), "1 1 1 1 1 2 2 2 2", ""},
		"a 400 never counts":   {proxy{heavy, once + "allowed_fails: 0", ""}, configtest.Always(400), "1 1 1 1 1 1 1 1 1", ""},
		"a lone 429":           {proxy{withSpare, spare, ""}, configtest.Always(429), "1p 1p 1p 1p 1p 1p 1p 1p 1p", ""},
		"a lone 401":           {proxy{withSpare, spare + "cooldown_time: 3", ""}, configtest.Always(401), "1p p p 1p p p 1p p p", ""},
		"a time of 0":          {proxy{withSpare, spare + "cooldown_time: 0", ""}, configtest.Always(404), "1p p p p p 1p p p p", ""},
		"a hint is the time":   {proxy{heavy, once, ""}, hinting(600 * sec), "1 2 2 2 2 2 2 2 2", ""},
		"its own time wins":    {proxy{[]string{"a weight: 1e9, cooldown_time: 2", "a weight: 1"}, once, ""}, hinting(600 * sec), "1 2 1 2 1 2 1 2 1", ""},
		"disabled":             {proxy{heavy, once + "disable_cooldowns: true", ""}, configtest.Always(429), "1 1 1 1 1 1 1 1 1", ""},
		"allowed_fails":        {proxy{withSpare, spare + "allowed_fails: 1", ""}, configtest.Always(503), "1p 1p p p p p 1p 1p p", ""},
		"successes between":    {proxy{withSpare, spare + "allowed_fails: 2", ""}, alternate, "1p 1 1p 1 1p p p p p", ""},
		"the count lapses":     {proxy{withSpare, spare + "allowed_fails: 2, cooldown_time: 2", ""}, configtest.Always(503), "1p 1p 1p 1p 1p 1p 1p 1p 1p", ""},
		"allowed_fails: 3":     {proxy{withSpare, spare + "allowed_fails: 3", ""}, configtest.Always(503), "1p 1p 1p 1p 1p 1p 1p 1p 1p", "1p 1p 1p 1p p p p p 1p"},
		"in litellm_settings":  {proxy{withSpare, spare, "litellm_settings: {allowed_fails: 1}"}, configtest.Always(503), "1p 1p 1p 1p 1p 1p 1p 1p 1p", ""},
		"a 0 in the policy":    {proxy{withSpare, spare + "allowed_fails_policy: {RateLimitErrorAllowedFails: 0}", ""}, configtest.Always(429), "1p 1p 1p 1p p p p p 1p", "1p p p p p 1p p p p"},
		"order needs a check":  {proxy{[]string{"a order: 2, weight: 1e9", "a order: 1, weight: 1"}, once, ""}, configtest.Always(policies.OK), "1 1 1 1 1 1 1 1 1", "2 2 2 2 2 2 2 2 2"},
		"order with the check": {proxy{[]string{"a order: 1", "a order: 2"}, "enable_pre_call_checks: true", ""}, configtest.Always(429), "12 2 2 2 2 12 2 2 2", ""},
	} {
		t.Run(name, func(t *testing.T) {
			if c.current == "" {
				c.current = c.old
			}
			for version, want := range map[string]string{old: c.old, current: c.current} {
				_, attempts := configtest.Play(t, c.layers(t, version), failingAt("1", c.serve), configtest.Every(9, sec)...)
				assert.Equal(t, want, route(attempts), version)
			}
		})
	}
}

func TestALoneDeploymentCoolsDownOnlyAfterAThousandFailures(t *testing.T) {
	endings, attempts := configtest.Play(t, proxy{lone, "num_retries: 0", ""}.layers(t, old), configtest.Always(503), configtest.Every(1001, ms)...)
	assert.Len(t, attempts, 1000)
	assert.Equal(t, policies.Outcome(429), endings[1000].Outcome)
}

func TestStrategiesAndLimits(t *testing.T) {
	slow := func(configtest.Attempt) configtest.Reply { return reply(policies.OK, 10*sec) }
	count := func(p proxy, version string, serve func(configtest.Attempt) configtest.Reply, calls int) (first, all int, last configtest.Ending) {
		endings, attempts := configtest.Play(t, p.layers(t, version), serve, configtest.Every(calls, ms)...)
		return strings.Count(route(attempts), "1"), len(attempts), endings[calls-1]
	}
	fine := configtest.Always(policies.OK)
	for _, key := range []string{"weight", "rpm", "tpm"} {
		first, _, _ := count(proxy{[]string{"a " + key + ": 3000", "a " + key + ": 1000"}, "", ""}, old, fine, 400)
		assert.InDelta(t, 300, first, 30, key)
	}
	first, _, _ := count(proxy{pair, "routing_strategy: least-busy", ""}, old, slow, 10)
	assert.Equal(t, 5, first)
	first, _, _ = count(proxy{pair, "routing_strategy: usage-based-routing-v2", ""}, old, fine, 10)
	assert.Equal(t, 5, first)

	for _, params := range []string{"a rpm: 2", "a tpm: 400", "a max_parallel_requests: 2, rpm: 50"} {
		p := proxy{[]string{params}, "num_retries: 0", ""}
		_, all, last := count(p, old, slow, 3)
		assert.Equal(t, []any{3, configtest.Ending{At: 20 * sec}}, []any{all, last}, "1.82 queues: "+params)
		_, all, last = count(p, current, slow, 3)
		assert.Equal(t, []any{2, configtest.Ending{Outcome: 429, At: 2 * ms}}, []any{all, last}, params)
	}
	for router, want := range map[string]int{"": 9, "enable_pre_call_checks: true": 4, "optional_pre_call_checks: [enforce_model_rate_limits]": 4} {
		_, all, _ := count(proxy{[]string{"a rpm: 4"}, router, ""}, old, fine, 9)
		assert.Equal(t, want, all, router)
	}
}
