package envoy_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/config/configtest"
	"github.com/drover/drover/internal/hints"
	"github.com/drover/drover/policies"
)

const ms = time.Millisecond

// file has the route's keys on line 9, and the cluster's on line 11.
func file(route, cluster string) string {
	return fmt.Sprintf(`static_resources:
  listeners:
    - filter_chains:
        - filters:
            - typed_config:
                route_config:
                  virtual_hosts:
                    - routes:
                        - route: {cluster: api, %s}
  clusters:
    - {name: api, %s}
`, route, cluster)
}

func run(t *testing.T, route, cluster string, replicas int, test func(t *testing.T, r *rig)) {
	t.Helper()
	runLayer(t, configtest.Read(t, file(route, cluster)), replicas, test)
}

func status(code policies.Outcome) policies.Result { return policies.Result{Outcome: code} }

func TestDefaults(t *testing.T) {
	layer := configtest.Read(t, file("", ""))
	assert.Equal(t, "api", layer.Name)
	assert.Equal(t, `timeout: {total: 15s}
bulkhead: {max_concurrent: 1024, queue: 1024, shared: true}
balance: {strategy: round_robin, skip_tried: false, shared: true}
timeout: {connect: 5s}`, configtest.Layers(layer))
	assert.Empty(t, layer.Policy().AllFindings().Hazards)
	assert.Empty(t, layer.Policy().AllFindings().NotModelled)
}

func TestWhatEachConditionRetries(t *testing.T) {
	failures := map[string]policies.Result{
		"500": status(500), "503": status(503), "409": status(409), "429": status(429), "quota": status(policies.Quota),
		"timeout": status(policies.TimedOut), "reset": status(policies.Network), "connect": {Outcome: policies.Network, Unsent: true},
		"bad body": {Outcome: 500, Body: policies.ContentFault}, "cut body": {Outcome: policies.Network, Body: policies.LengthFault},
		"advised": {Outcome: 400, Advice: hints.DoRetry},
	}
	const spaced = " retriable-4xx , reset "
	for retryOn, want := range map[string][]string{
		"5xx":                    {"500", "503", "timeout", "reset", "connect"},
		"gateway-error":          {"503", "timeout", "reset", "connect"},
		"reset":                  {"timeout", "reset", "connect"},
		"connect-failure":        {"connect"},
		"retriable-4xx":          {"409"},
		"retriable-status-codes": {"429", "quota"},
		spaced:                   {"409", "timeout", "reset", "connect"},
		"5XX,unavailable":        nil,
		"":                       nil,
	} {
		run(t, fmt.Sprintf("retry_policy: {retry_on: %q, retriable_status_codes: [429]}", retryOn), "", 1, func(t *testing.T, r *rig) {
			for name, failure := range failures {
				r.Always(failure, 0)
				r.Call(0)
				attempts := 1
				if slices.Contains(want, name) {
					attempts = 2
				}
				assert.Len(t, r.Attempts(), attempts, "%s under %q", name, retryOn)
			}
		})
	}
}

// waits returns the least and the greatest wait before each retry, over many calls.
func waits(r *rig, retries int) (least, most []time.Duration) {
	least, most = slices.Repeat([]time.Duration{time.Hour}, retries), make([]time.Duration, retries)
	for range 300 {
		r.Call(0)
		attempts := r.Attempts()
		for k := range retries {
			wait := attempts[k+1].At - attempts[k].At
			least[k], most[k] = min(least[k], wait), max(most[k], wait)
		}
	}
	return least, most
}

func TestBackoffIsDrawnUpToADoublingTop(t *testing.T) {
	for backOff, tops := range map[string][]time.Duration{
		"":                                      {25 * ms, 50 * ms, 100 * ms, 200 * ms, 250 * ms},
		"retry_back_off: {base_interval: 0.1s}": {100 * ms, 200 * ms, 400 * ms, 800 * ms, 1000 * ms},
		"retryBackOff: {baseInterval: 0.1s, maxInterval: {nanos: 300000000}}": {100 * ms, 200 * ms, 300 * ms, 300 * ms, 300 * ms},
	} {
		run(t, "retry_policy: {retry_on: 5xx, num_retries: 5, "+backOff+"}", "", 1, func(t *testing.T, r *rig) {
			r.Always(policies.Result{Outcome: 503, HasHint: true, Hint: 2 * time.Second}, 0)
			least, most := waits(r, 5)
			for k, top := range tops {
				assert.Less(t, least[k], top/20)
				assert.True(t, most[k] <= top && most[k] > top*19/20, "retry %d waits up to %s, not %s", k+1, most[k], top)
			}
		})
	}
}

func TestAHintIsSpreadUpwardsUnlessItIsTooLong(t *testing.T) {
	const route = "retry_policy: {retry_on: 5xx, rate_limited_retry_back_off: {reset_headers: [{name: Retry-After}], max_interval: 4s}}"
	run(t, route, "", 1, func(t *testing.T, r *rig) {
		r.Always(policies.Result{Outcome: 503, HasHint: true, Hint: 4 * time.Second}, 0)
		least, most := waits(r, 1)
		assert.InDelta(t, 4.02, least[0].Seconds(), 0.02)
		assert.InDelta(t, 5.98, most[0].Seconds(), 0.02)
		r.Always(policies.Result{Outcome: 503, HasHint: true, Hint: 200 * ms}, 0)
		least, _ = waits(r, 1)
		assert.GreaterOrEqual(t, least[0], time.Second, "Envoy reads Retry-After, and not Retry-After-Ms")
		r.Always(policies.Result{Outcome: 503, HasHint: true, Hint: time.Second, HintSource: hints.FromBody}, 0)
		_, most = waits(r, 1)
		assert.LessOrEqual(t, most[0], 25*ms)
		r.Always(policies.Result{Outcome: 503, HasHint: true, Hint: 5 * time.Second}, 0)
		_, most = waits(r, 1)
		assert.LessOrEqual(t, most[0], 25*ms)
	})
}

func TestTimeouts(t *testing.T) {
	for route, want := range map[string]struct {
		attempts int
		ends     time.Duration
	}{
		"":            {1, 15 * time.Second},
		"timeout: 0s": {1, time.Minute},
		"timeout: 0s, retry_policy: {retry_on: reset, per_try_timeout: 20s}":     {2, 40 * time.Second},
		"timeout: 5s, retry_policy: {retry_on: reset, per_try_timeout: 2s}":      {2, 4 * time.Second},
		"timeout: 3s, retry_policy: {retry_on: reset, per_try_timeout: 2s}":      {2, 3 * time.Second},
		"timeout: 2s, retry_policy: {retry_on: reset, per_try_timeout: 2s}":      {1, 2 * time.Second},
		"timeout: 5s, retry_policy: {retry_on: reset, per_try_idle_timeout: 1s}": {2, 2 * time.Second},
		"retry_policy: {retry_on: connect-failure, per_try_timeout: 2s}":         {1, 2 * time.Second},
	} {
		run(t, route, "", 1, func(t *testing.T, r *rig) {
			r.Always(status(policies.OK), time.Minute)
			r.Call(0)
			assert.Len(t, r.Attempts(), want.attempts, route)
			assert.InDelta(t, want.ends, r.Now(), float64(25*ms), route)
		})
	}
	assert.Contains(t, configtest.Layers(configtest.Read(t, file("retry_policy: {per_try_timeout: 2s, per_try_idle_timeout: 3s}", "connect_timeout: 0.25s"))),
		"timeout: {connect: 250ms, first_token: 2s, idle: 3s}", "the timeout for each try ends where a response begins")
}

func TestRetriesAtOnce(t *testing.T) {
	for thresholds, retries := range map[string]int{
		"":                                 3,
		"max_retries: 7":                   7,
		"max_retries: 0":                   0,
		"priority: HIGH, max_retries: 7":   3,
		"max_retries: 1, retry_budget: {}": 20,
		"retry_budget: {budget_percent: {value: 1}, min_retry_concurrency: 5}": 5,
	} {
		run(t, "retry_policy: {retry_on: 5xx}", "circuit_breakers: {thresholds: [{"+thresholds+"}]}", 1, func(t *testing.T, r *rig) {
			// 99 attempts are slow, and 30 fail one by one while their retries are slow too.
			r.Serve = func(call *policies.Call, _ int) policies.Result {
				if call.ID > 99 && call.Attempts() == 1 {
					return status(503)
				}
				call.Sleep(time.Second)
				return status(policies.OK)
			}
			assert.Equal(t, 30-retries, r.Together(129)[503], thresholds)
		})
	}
}

func TestCircuitBreakersAreBulkheadsWhoseOverflowIsNotRetried(t *testing.T) {
	for cluster, served := range map[string]int{
		"circuit_breakers: {thresholds: [{max_requests: 4}]}":                                                         4,
		"circuit_breakers: {thresholds: [{max_connections: 2, max_pending_requests: 3}]}":                             5,
		"http2_protocol_options: {}, circuit_breakers: {thresholds: [{max_connections: 2, max_pending_requests: 3}]}": 10,
	} {
		run(t, "retry_policy: {retry_on: 5xx}", cluster, 1, func(t *testing.T, r *rig) {
			r.Always(status(policies.OK), ms)
			outcomes := r.Together(10)
			assert.Equal(t, served, outcomes[policies.OK], cluster)
			assert.Equal(t, 10-served, outcomes[policies.BulkheadFull], cluster)
		})
	}
	sidecars := configtest.Read(t, file("", "circuit_breakers: {thresholds: [{max_requests: 4}]}"), "assume: {proxy: sidecar}")
	runLayer(t, sidecars, 1, func(t *testing.T, r *rig) {
		r.Always(status(policies.OK), ms)
		assert.Equal(t, 8, r.Together(10)[policies.OK])
	})
}

func TestARetryAvoidsTriedHostsOnlyIfToldTo(t *testing.T) {
	for predicate, avoids := range map[string]bool{"": false, "retry_host_predicate: [{name: envoy.retry_host_predicates.previous_hosts}]": true} {
		run(t, "retry_policy: {retry_on: 5xx, "+predicate+"}", "lb_policy: RANDOM", 2, func(t *testing.T, r *rig) {
			r.Always(status(503), 0)
			var same bool
			for range 30 {
				r.Call(0)
				attempts := r.Attempts()
				same = same || attempts[0].Replica == attempts[1].Replica
			}
			assert.Equal(t, avoids, !same)
		})
	}
}

func TestARoutesRetryPolicyReplacesItsHostsWhole(t *testing.T) {
	const routes = `virtual_hosts:
  - retry_policy: {retry_on: 5xx, num_retries: 4}
    routes:
      - {name: inherits, route: {cluster: a}}
      - {name: own, route: {cluster: a, retry_policy: {retry_on: reset}}}
      - {redirect: {}}
`
	assert.Contains(t, configtest.Layers(configtest.Read(t, routes, "name: inherits")), "max_retries: 4,")
	own := configtest.Read(t, routes, "name: own")
	assert.Contains(t, configtest.Layers(own), "max_retries: 1,")
	assert.Contains(t, configtest.Lines(own.Policy().AllFindings().Hazards), "5: this retry_policy replaces the virtual host's whole, so its num_retries does not apply")
}

func TestFindings(t *testing.T) {
	const endpoints = "load_assignment: {endpoints: [{lb_endpoints: [{}, {}, {}]}]}, "
	for _, c := range []struct{ route, cluster, want string }{
		{"retry_policy: {num_retries: 3}", "", "9: nothing is retried"},
		{"retry_policy: {retry_on: gateway_error}", "", `9: retry_on has "gateway_error", which selects nothing; did you mean "gateway-error"?`},
		{"retry_policy: {retry_on: reset, retriable_status_codes: [429]}", "", "9: retriable_status_codes has no effect"},
		{"retry_policy: {retry_on: 5xx, per_try_timeout: 20s}", "", "9: per_try_timeout has no effect, since it is not below the route's timeout"},
		{"retry_policy: {retry_on: 5xx, num_retry: 2}", "", `did you mean "num_retries"?`},
		{"retry_policy: {retry_on: 5xx, retry_back_off: {max_interval: 1s}}", "", "9: Envoy refuses a retry_back_off that has no base_interval"},
		{"retry_policy: {retry_on: 5xx}", "", "11: by default only 3 retries can be under way at once"},
		{"", "circuit_breakers: {thresholds: [{max_retries: 9, retry_budget: {}}]}", "11: max_retries has no effect"},
		{"", endpoints + "outlier_detection: {}", "11: no host can ever be ejected, since one of 3 is over the max_ejection_percent of 10"},
		{"", "outlier_detection: {consecutive_gateway_failure: 2}", "11: consecutive_gateway_failure ejects no host"},
		{"", "outlier_detection: {failure_percentage_threshold: 50}", "11: failure_percentage_threshold ejects no host"},
		{"hedge_policy: {hedge_on_per_try_timeout: true}", "", "9: hedge_on_per_try_timeout:"},
		{"retry_policy: {retry_priority: {name: a}}", "", "9: retry_priority:"},
		{"", "lb_policy: MAGLEV", "11: lb_policy: hosts are picked at random"},
		{"", "outlier_detection: {}, load_assignment: {policy: {overprovisioning_factor: 100}}", "11: load_assignment.policy.overprovisioning_factor:"},
		{"", "health_checks: [{}]", "11: health_checks:"},
		{"", "circuit_breakers: {thresholds: [{retry_budget: {budget_interval: 1s}}]}", "11: budget_interval:"},
	} {
		policy := configtest.Read(t, file(c.route, c.cluster)).Policy().AllFindings()
		assert.Contains(t, configtest.Lines(slices.Concat(policy.Hazards, policy.NotModelled)), c.want)
	}
}

func TestWhatEnvoyWouldNotStartWithIsAnError(t *testing.T) {
	for route, want := range map[string]string{
		"timeout: 250ms":                  `config.yaml:9: timeout = "250ms": Envoy takes a duration in seconds`,
		"retry_policy: {num_retries: -1}": `num_retries = "-1": expected a whole number`,
		"retry_policy: [a]":               "retry_policy: expected keys and values",
		"retry_policy: {retry_back_off: {base_interval: 2s, max_interval: 1s}}": "below the base_interval",
	} {
		_, err := configtest.Parse(t, file(route, ""))
		assert.ErrorContains(t, err, want)
	}
}

func TestWritingUsesEnvoysUnitsAndAddsWhatItRequires(t *testing.T) {
	written := configtest.Written(t, file("timeout: '9s', retry_policy: {retry_on: 5xx}", "type: STATIC"),
		"timeout: 1500ms", "retry_policy.retry_back_off.max_interval: 2s", "circuit_breakers.thresholds.retry_budget.budget_percent: 12.5%")
	assert.Equal(t, file(
		"timeout: '1.5s', retry_policy: {retry_on: 5xx, retry_back_off: {max_interval: 2s, base_interval: 0.025s}}",
		"type: STATIC, circuit_breakers: {thresholds: [{retry_budget: {budget_percent: {value: 12.5}}}]}"), written)
}

func TestAValueThatWasTheDefaultIsWrittenIfTheDefaultMoves(t *testing.T) {
	written := configtest.Written(t, file("retry_policy: {retry_on: 5xx}", ""),
		"set: {retry_policy.retry_back_off.max_interval: 250ms, retry_policy.retry_back_off.base_interval: 100ms}")
	require.Contains(t, written, "base_interval: 0.1s")
	assert.Contains(t, written, "max_interval: 0.25s")
}
