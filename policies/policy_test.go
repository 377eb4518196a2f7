package policies

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/conf"
)

const everyKey = `
- timeout: {total: 1m, connect: 1s, first_token: 2s, idle: 3s}
- by_class: {chat: [hedge: {after: 1s, max_hedges: 2}], default: []}
- fallback:
    to: [a, {upstream: b, model: small, with: [via: "http://127.0.0.1:1/v1", preset: normal]}]
    fallback_on: [5xx]
    degrade: true
- retry:
    {max_retries: unlimited, base_delay: 2s, multiplier: 1.5, max_delay: 9s, backoff: linear, jitter: 75%..100%, delay_factor: {429: 2},
     retry_on: [4xx, connect], retry_except: [400], retry_after: exact, retry_after_on: [429], min_retry_after: 1ms, max_retry_after: 1m,
     default_retry_after: 1s, budget: {ratio: 7%, burst: 3, earned_by: calls, timeout_cost: 2, refund: true}, shared: true}
- breaker:
    {failure_threshold: 2, failure_rate: 33%, window: 10s, min_calls: 4, slow_call: 1s, open_for: 2s, open_jitter: 30%,
     half_open_max_calls: 1, success_threshold: 2, reopen_threshold: 2, fail_on: [any], shared: true}
- breaker: {failure_rate: 10%, window: 20}
- limiter: {rate: 60/m, burst: 2, tokens: 100/10s, max_wait: 0, mode: adaptive, step: 10, step_after: 3, min_rate: 10/m, max_rate: 200/m}
- limiter: {mode: headers, algorithm: sliding, rate: 5/s, shared: true}
- bulkhead: {max_concurrent: 2, queue: 0, max_wait: 1s, shared: true}
- throttle: {k: 1.5, window: 30s, fail_on: [429], shared: true}
- preset: {name: openai-python, set: {timeout.total: 30s, retry.retry_on: [429], retry.budget: {burst: 2}}}
`

func asJSON(t testing.TB, policy Policy) string {
	t.Helper()
	data, err := json.Marshal(policy)
	require.NoError(t, err)
	return string(data)
}

func TestEverySettingSurvivesJSON(t *testing.T) {
	policy := mustParse(t, everyKey)
	again := mustParse(t, asJSON(t, policy))
	assert.Equal(t, asJSON(t, policy), asJSON(t, again))
	// All but the layers that hold presets, whose settings keep their lines.
	assert.Equal(t, policy[:2], again[:2])
	assert.Equal(t, policy.Expand()[3:], again.Expand()[3:])
}

func TestEverySettingSurvivesAnEdit(t *testing.T) {
	policy := mustParse(t, everyKey)
	again, err := policy.With("")
	require.NoError(t, err)
	assert.Equal(t, asJSON(t, policy.Expand()), asJSON(t, again))
}

func TestConstructorsGiveWhatAFileDoes(t *testing.T) {
	built := Policy{
		NewTimeout(sec), NewRetry(), NewBreaker(), NewThrottle(), NewHedge(sec), NewBulkhead(2), NewLimiter(Rate{Count: 5, Per: sec}),
		NewFallback("a", "b"), NewVia("http://127.0.0.1"), NewByClass(NamedLayers{Name: "chat", Value: Policy{}}), NewPreset("normal"),
	}
	require.NoError(t, built.Validate())
	assert.Equal(t, asJSON(t, built), asJSON(t, mustParse(t, `[timeout: 1s, retry, breaker, throttle, hedge: {after: 1s},
		bulkhead: {max_concurrent: 2}, limiter: {rate: 5/s}, fallback: {to: [a, b]}, via: "http://127.0.0.1", by_class: {chat: []}, preset: normal]`)))
}

func TestParseSaysWhereAndWhat(t *testing.T) {
	for layer, want := range map[string]string{
		"retri":                                               `unknown layer; did you mean "retry"?`,
		"timeout: 5":                                          `timeout = "5": a duration needs a unit`,
		"timeout: 0":                                          "must be above 0",
		"retry: {max_retries: -1}":                            `retry.max_retries = "-1": cannot be negative`,
		"retry: {jitter: ful}":                                `did you mean "full"?`,
		"retry: {retry_on: [ok]}":                             "not a failure",
		"retry: {retry_after_on: []}":                         "lists no failure",
		"retry: {budget: {timeout_cost: 11}}":                 "must be from 1 to 10",
		"breaker: {failure_threshold: 0}":                     `breaker.failure_threshold = "0": must be 1 or more`,
		"breaker: {failure_rate: 50}":                         "did you mean 50%?",
		"breaker: {failure_rate: 0%}":                         "must be above 0%",
		"breaker: {window: 10s}":                              "needs a failure_rate",
		"breaker: {min_calls: 3}":                             "needs a failure_rate",
		"breaker: {failure_rate: 5%, window: 0}":              "must be from 1 to 1000000",
		"breaker: {failure_rate: 5%, window: soon}":           "or a number of calls",
		"breaker: {open_jitter: decorrelated}":                "for retries",
		"breaker: {open_for: 0}":                              `breaker.open_for = "0": must be above 0`,
		"breaker: {slow_call: 0}":                             `breaker.slow_call = "0": must be above 0`,
		"breaker: {fail_on: []}":                              "lists no failure",
		"fallback: {}":                                        "lists nothing to try",
		"fallback: {to: [a], fallback_on: []}":                "lists no failure",
		"fallback: {to: [{with: [timeout: 0]}]}":              "must be above 0",
		"limiter: {}":                                         "limits nothing",
		"limiter: {rate: 0/s}":                                "must be above 0",
		"limiter: {rate: 1/s, step: 1}":                       `need "mode: adaptive"`,
		"limiter: {mode: adaptive}":                           "rate: must be set",
		"limiter: {mode: adaptive, rate: 1/s, step: 0}":       `limiter.step = "0"`,
		"limiter: {mode: adaptive, rate: 1/s, step: 0/s}":     "must be above 0",
		"limiter: {mode: adaptive, rate: 1/m, min_rate: 1/s}": "at most the rate, 1/m",
		"limiter: {mode: adaptive, rate: 1/s, max_rate: 1/m}": "at least the rate, 1/s",
		"bulkhead: {queue: 1}":                                "max_concurrent: must be set",
		"throttle: {k: 0.5}":                                  "must be from 1",
		"hedge: {}":                                           "after: must be set",
		"by_class: {}":                                        "lists no class",
		"via: localhost:80":                                   "must be an http or https URL",
		"via: http://127.0.0.1:99999":                         "its port",
		"preset: normall":                                     `unknown preset; did you mean "normal"?`,
		"preset: {name: normal, set: {retry.max_retrys: 1}}":  `did you mean "max_retries"?`,
		"preset: {name: normal, set: {breaker.open_for: 1s}}": "has no breaker layer",
		"preset: {name: normal, set: {timeout.total: 5}}":     `timeout.total = "5": a duration needs a unit`,
		"preset: {name: normal, set: [a]}":                    "expected paths and values",
	} {
		_, err := Parse("p.yaml", []byte("- timeout: 1s\n- "+layer))
		if assert.ErrorContains(t, err, want, layer) {
			assert.True(t, strings.HasPrefix(err.Error(), "p.yaml:2: "), err.Error())
		}
	}
}

func TestViaRefusesSecretsWithoutShowingThem(t *testing.T) {
	for _, via := range []string{
		"http://me:hunter2@127.0.0.1", "{url: 'http://me:hunter2@127.0.0.1'}", "{uri: 'http://me:hunter2@127.0.0.1'}",
		"http://127.0.0.1/?key=hunter2", "me:hunter2@127.0.0.1",
	} {
		_, err := Parse("p.yaml", []byte("- via: "+via))
		require.Error(t, err)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestFallbacksThatMultiplyAreRefused(t *testing.T) {
	_, err := Parse("p.yaml", []byte(strings.Repeat("- fallback: {to: [a, b, c]}\n", maxLayers)))
	assert.ErrorContains(t, err, "multiply")
}

func TestCheckNamesPointsAtTheName(t *testing.T) {
	names := Names{Upstreams: []string{"primary", "backup"}, Classes: []string{"chat"}}
	for text, want := range map[string]string{
		"- by_class:\n    CHAT: [fallback: {to: [Primary, {model: small}]}]\n    default: []": "",
		"- fallback:\n    to:\n      - primary\n      - bakup":                                `p.yaml:4: fallback.to = "bakup": upstream: there is none named "bakup"; did you mean "backup"?`,
		"- fallback:\n    to:\n      - model: m\n        upstream: bakup":                     `p.yaml:4: fallback.to.upstream = "bakup"`,
		"- by_class:\n    chat: []\n    chta: []":                                             `p.yaml:3: by_class.chta: is not among load.classes; did you mean "chat"?`,
		"- by_class:\n    chat:\n      - retry\n      - fallback: {to: [nope]}":               "p.yaml:4: by_class.chat.fallback.to",
		"- fallback:\n    to:\n      - with:\n          - by_class: {x: []}":                  "p.yaml:4: fallback.to.with.by_class.x",
	} {
		node, err := conf.Parse("p.yaml", []byte(text))
		require.NoError(t, err)
		if err = node.Locate(mustParse(t, text).CheckNames(names)); want == "" {
			assert.NoError(t, err)
		} else {
			assert.ErrorContains(t, err, want)
		}
	}
}

func TestWithEqualsWritingTheKey(t *testing.T) {
	for _, c := range []struct{ policy, path, value, want string }{
		{"[timeout: 9s, timeout: 3s]", "timeout.2.total", "1s", "[timeout: 9s, timeout: 1s]"},
		{"[timeout: 9s]", "timeout", "1s", "[timeout: 1s]"},
		{"[retry]", "Retry.budget.ratio", "20%", "[retry: {budget: {ratio: 20%}}]"},
		{"[retry]", "retry.retry_on", "[429]", "[retry: {retry_on: [429]}]"},
		{"[breaker]", "breaker.failure_rate", "50%", "[breaker: {failure_rate: 50%}]"},
		{"[breaker: {failure_rate: 50%}]", "breaker.window", "5", "[breaker: {failure_rate: 50%, window: 5}]"},
		{"[limiter: {rate: 5/s}]", "limiter.mode", "adaptive", "[limiter: {rate: 5/s, mode: adaptive}]"},
		{"[limiter: {rate: 5/s}]", "limiter.algorithm", "sliding", "[limiter: {rate: 5/s, algorithm: sliding}]"},
		{"[limiter: {rate: 5/s, mode: adaptive}]", "limiter.rate", "900/s", "[limiter: {rate: 900/s, mode: adaptive}]"},
		{"[fallback: {to: [a, b]}]", "fallback.1.to.2.model", "m", "[fallback: {to: [a, {upstream: b, model: m}]}]"},
		{"[by_class: {chat: [timeout: 1s]}]", "by_class.chat.1.timeout.total", "2s", "[by_class: {chat: [timeout: 2s]}]"},
		{"[by_class: {chat: [retry, timeout: 1s]}]", "by_class.chat.timeout.total", "2s", "[by_class: {chat: [retry, timeout: 2s]}]"},
		{"[fallback: {to: [{with: [retry, retry]}]}]", "fallback.to.1.with.retry.2.jitter", "none", "[fallback: {to: [{with: [retry, retry: {jitter: none}]}]}]"},
		{"[by_class: {chat: [preset: normal]}]", "by_class.chat.timeout.total", "1s", "[by_class: {chat: [retry: {max_retries: 3}, timeout: 1s]}]"},
		{"[by_class: {chat: [preset: normal]}]", "by_class.chat.preset", "patient", "[by_class: {chat: [preset: patient]}]"},
		{"[fallback: {to: [{with: [preset: normal]}]}]", "fallback.to.1.with.timeout", "1s", "[fallback: {to: [{with: [retry: {max_retries: 3}, timeout: 1s]}]}]"},
		{"[preset: normal]", "timeout.total", "1s", "[retry: {max_retries: 3}, timeout: 1s]"},
	} {
		policy := mustParse(t, c.policy)
		changed, err := policy.With("--set", Setting{c.path, c.value})
		require.NoError(t, err, c.path)
		assert.Equal(t, asJSON(t, mustParse(t, c.want)), asJSON(t, changed))
		assert.Equal(t, asJSON(t, mustParse(t, c.policy).Expand()), asJSON(t, policy.Expand()), "the original is as it was")
	}
}

func TestWithChecksItsSettingsTogether(t *testing.T) {
	policy := mustParse(t, "[breaker, timeout: 1s]")
	_, err := policy.With("--set", Setting{"breaker.window", "5"}, Setting{"breaker.failure_rate", "5%"})
	require.NoError(t, err)
	for setting, want := range map[Setting]string{
		{"breaker.window", "5"}:     "needs a failure_rate",
		{"braker.open_for", "1s"}:   `did you mean "breaker"?`,
		{"timeout.2.total", "1s"}:   "has 1 timeout layer",
		{"breaker.fail_on.99", "1"}: "is a list of 9",
		{"timeout.total", "[1s"}:    "not valid YAML",
	} {
		_, err := policy.With("--set", setting)
		assert.ErrorContains(t, err, want)
		assert.ErrorContains(t, err, "--set")
	}
}

func TestGetGivesTheValueInForce(t *testing.T) {
	policy := mustParse(t, "[preset: critical, breaker, breaker: {failure_rate: 5%}, limiter: {rate: 60/m, mode: adaptive}, by_class: {chat: [breaker]}]")
	for path, want := range map[string]string{
		"by_class.chat.breaker.failure_threshold": "5", "by_class.chat.1.breaker.open_for": "30s",
		"retry.base_delay": "500ms", "retry.budget.ratio": "", "retry.retry_on": "", "timeout.total": "10s",
		"breaker.failure_threshold": "5", "breaker.2.failure_threshold": "", "breaker.2.window": "100", "breaker.2.min_calls": "10",
		"limiter.burst": "60", "limiter.step": "6/m", "limiter.max_rate": "600/m",
	} {
		got, err := policy.Get(path)
		require.NoError(t, err)
		assert.Equal(t, want, got, path)
	}
	_, err := policy.Get("hedge.after")
	assert.ErrorContains(t, err, "has no hedge layer")
}

func FuzzJitter(f *testing.F) {
	for _, text := range []string{"full", "polly", "±30%", "0.25", "75%..100%", "50%..150%", "0..0", "1e400..", "-1..3"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var jitter, again Jitter
		if jitter.UnmarshalText([]byte(text)) != nil || jitter.check("") != nil {
			return
		}
		written, err := jitter.MarshalText()
		require.NoError(t, err)
		require.NoError(t, again.UnmarshalText(written))
		assert.InDelta(t, jitter.Low, again.Low, 1e-9)
		assert.InDelta(t, jitter.High, again.High, 1e-9)
		assert.Equal(t, jitter.Curve, again.Curve)
	})
}

func FuzzSetting(f *testing.F) {
	for _, seed := range []Setting{
		{"timeout.2.total", "1s"}, {"retry", ""}, {"retry.1", "{}"}, {"fallback.to.2.with.1.via", "x"}, {"", "."}, {"by_class.chat..", "[retry]"},
	} {
		f.Add(seed.Path, seed.Value)
	}
	policy := mustParse(f, everyKey)
	f.Fuzz(func(t *testing.T, path, value string) {
		changed, err := policy.With("--set", Setting{path, value})
		if err != nil {
			return
		}
		require.NoError(t, changed.Validate())
		_, err = policy.Get(path)
		require.NoError(t, err)
		assert.Positive(t, changed.Review(Facts{}).Attempts)
	})
}

func TestParseNamedReadsAPolicyOfAScenario(t *testing.T) {
	const file = `load: {rate: 5/s}
policies:
  today: &today [timeout: 2s]
  system: {client: *today, services: {db: [retry]}}
  servers: {services: {db: [retry]}}
  broken: [timeout: soon]`
	for name, want := range map[string]string{"today": "[timeout: 2s]", "System": "[timeout: 2s]", "servers": "[]"} {
		policy, err := ParseNamed("s.yaml", []byte(file), name)
		require.NoError(t, err, name)
		assert.Equal(t, mustParse(t, want), policy, name)
	}
	for name, want := range map[string]string{"tooday": `did you mean "today"`, "broken": "s.yaml:6"} {
		_, err := ParseNamed("s.yaml", []byte(file), name)
		assert.ErrorContains(t, err, want)
	}
	for _, text := range []string{"", "[timeout: 2s]", "policies: [timeout: 2s]"} {
		_, err := ParseNamed("s.yaml", []byte(text), "today")
		assert.ErrorContains(t, err, "use Parse", text)
	}
}
