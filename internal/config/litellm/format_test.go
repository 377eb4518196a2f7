package litellm_test

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/config/configtest"
	"github.com/drover/drover/internal/scenariotest"
	"github.com/drover/drover/loadgen/sim"
	"github.com/drover/drover/policies"
	"github.com/drover/drover/reports/metrics"
)

//go:embed testdata/gateway.yaml
var gateway string

func TestFindings(t *testing.T) {
	three := []string{"a", "b", "c"}
	for want, p := range map[string]proxy{
		"3: LiteLLM ignores enable_pre_call_check; did you mean enable_pre_call_checks?": {lone, "enable_pre_call_check: true", ""},
		"3: LiteLLM ignores TimeoutErrorRetry; did you mean TimeoutErrorRetries?":        {lone, "retry_policy: {TimeoutErrorRetry: 1}", ""},
		"3: LiteLLM ignores request_timeout under router_settings":                       {lone, "request_timeout: 5", ""},
		"4: LiteLLM ignores fallback; did you mean fallbacks?":                           {lone, "", "litellm_settings: {fallback: []}"},
		"4: cooldown_time has no effect under litellm_settings":                          {lone, "", "litellm_settings: {cooldown_time: 9}"},
		"4: allowed_fails has no effect under litellm_settings":                          {lone, "", "litellm_settings: {allowed_fails: 9}"},
		"4: num_retries has no effect here":                                              {lone, "", "general_settings: {num_retries: 9}"},
		"3: the num_retries of litellm_settings overrides this one":                      {lone, "num_retries: 1", "litellm_settings: {num_retries: 2}"},
		"3: retry_after is cut to 8 s":                                                   {lone, "retry_after: 30", ""},
		"3: cooldown_time: 0 gives 5 s":                                                  {lone, "cooldown_time: 0", ""},
		"3: no timeout is set":                                                           {lone, "", ""},
		"3: a has one deployment and no fallback":                                        {lone, "allowed_fails: 1", ""},
		"2: max_retries has no effect":                                                   {[]string{"a max_retries: 1"}, "", ""},
		"2: LiteLLM does not know num_retry; did you mean num_retries?":                  {[]string{"a num_retry: 1"}, "", ""},
		"2: rpm limits no rate here":                                                     {[]string{"a rpm: 1"}, "", ""},
		"3: others in its group have a weight":                                           {[]string{"a weight: 1", "a"}, "", ""},
		"3: this deployment has no order":                                                {[]string{"a order: 1", "a"}, "", ""},
		"5: the fallbacks form a cycle: a → b → a":                                       {three, "fallbacks: [{a: [b]}, {b: [a]}]", ""},
		"5: the fallback nowhere is no model_name":                                       {three, "fallbacks: [{a: [nowhere]}]", ""},
		"5: these fallbacks are for nowhere":                                             {three, "fallbacks: [{nowhere: [b]}]", ""},
		"5: a has fallbacks earlier in the list":                                         {three, "fallbacks: [{a: [b]}, {a: [c]}]", ""},
		"5: the fallback c is never tried":                                               {three, "max_fallbacks: 1, fallbacks: [{a: [b]}, {b: [c]}]", ""},
	} {
		assert.Contains(t, configtest.Lines(configtest.Read(t, p.text(), "name: a").Policy().AllFindings().Hazards), want)
	}
	for want, p := range map[string]proxy{
		"3: latency-based-routing is taken as an even draw":             {lone, "routing_strategy: latency-based-routing", ""},
		"3: num_retries comes from the environment":                     {lone, "num_retries: os.environ/RETRIES", ""},
		"3: context_window_fallbacks: ":                                 {lone, "context_window_fallbacks: [{a: [a]}]", ""},
		"4: cache: ":                                                    {lone, "", "litellm_settings: {cache: True}"},
		"4: JITTER: ":                                                   {lone, "", "environment_variables: {JITTER: 0}"},
		"4: the files that it includes":                                 {lone, "", "include: [more.yaml]"},
		"1.82 also gives num_retries to the provider's SDK, so that it": {[]string{"a num_retries: 2"}, "", ""},
		"1.82 takes allowed_fails: 3 as left out":                       {lone, "allowed_fails: 3", ""},
		"a failing call makes 10 visits to 3 groups":                    {three, "default_fallbacks: [b, c]", ""},
	} {
		assert.Contains(t, configtest.Lines(configtest.Read(t, p.text(), "name: a").Policy().AllFindings().NotModelled), want)
	}
	plain := configtest.Read(t, proxy{lone, "timeout: 30, num_retries: 1, redis_host: os.environ/REDIS", ""}.text(), "").Policy().AllFindings()
	assert.Empty(t, configtest.Lines(plain.Hazards)+configtest.Lines(plain.NotModelled))
}

func TestBadInput(t *testing.T) {
	everyOther := "max_fallbacks: 50, default_fallbacks: [a, b, c, d]"
	for want, c := range map[string][2]string{
		"did you mean \"least-busy\"":   {proxy{lone, "routing_strategy: least_bussy", ""}.text(), ""},
		"expected a whole number":       {proxy{lone, "num_retries: -1", ""}.text(), ""},
		"expected a number":             {proxy{lone, "timeout: 30s", ""}.text(), ""},
		"each item has one key":         {proxy{lone, "fallbacks: [a]", ""}.text(), ""},
		"without model_name":            {"model_list: [{litellm_params: {model: m}}]", ""},
		"names 3 upstreams for 2":       {proxy{pair, "", ""}.text(), "assume: {upstream.a: [x, y, z]}"},
		"can fall back over 2000 times": {proxy{[]string{"a", "b", "c", "d"}, everyOther, ""}.text(), "name: a, assume: {version: 1.82}"},
	} {
		_, err := configtest.Open(configtest.Save(t, "config.yaml", c[0]), c[1])
		assert.ErrorContains(t, err, want)
	}
}

func TestAWildcardServesAFallbackAndNeverCoolsDown(t *testing.T) {
	text := `model_list:
  - {model_name: a, litellm_params: {model: m}}
  - {model_name: "other/*", litellm_params: {model: "other/*"}}
router_settings: {fallbacks: [{a: [other/small]}]}`
	_, attempts := configtest.Play(t, configtest.Read(t, text, "name: a").Layers(), configtest.Always(401), 0, sec)
	assert.Equal(t, "pp p", route(attempts))
}

func TestDeploymentsGoToUpstreamsOfTheirNames(t *testing.T) {
	job := scenariotest.Job(t, fmt.Sprintf(`
load: {calls: 1}
upstreams: {primary: {}, east: {}, backup: {}}
policies: {p: [config: {file: %q, name: chat}]}`, configtest.Save(t, "config.yaml", gateway)))
	assert.Equal(t, []policies.Target{{Upstream: "east"}, {Upstream: "primary"}, {Upstream: "backup"}}, job.Policy.Client.Targets("primary"))
}

func TestAModelWithNoPrefixHasItsProviderToo(t *testing.T) {
	path := configtest.Save(t, "config.yaml", `model_list:
  - {model_name: chat, litellm_params: {model: gpt-4o}}
  - {model_name: chat, litellm_params: {model: openai/gpt-4o-mini}}
  - {model_name: claude, litellm_params: {model: claude-sonnet-4-5}}
router_settings: {fallbacks: [{chat: [claude]}]}`)
	job := scenariotest.Job(t, fmt.Sprintf(`
load: {calls: 1}
upstreams: {primary: {}, openai: {}, anthropic: {}}
policies: {p: [config: {file: %q, name: chat}]}`, path))
	assert.Equal(t, []policies.Target{{Upstream: "primary"}, {Upstream: "anthropic"}}, job.Policy.Client.Targets("primary"))
}

func TestOtherProvidersGoToUpstreamsOfTheirNames(t *testing.T) {
	path := configtest.Save(t, "config.yaml", `model_list:
  - {model_name: chat, litellm_params: {model: azure/gpt-4o}}
  - {model_name: chat, litellm_params: {model: openai/gpt-4o}}
  - {model_name: claude, litellm_params: {model: anthropic/claude}}
router_settings: {fallbacks: [{chat: [claude]}]}`)
	job := scenariotest.Job(t, fmt.Sprintf(`
load: {calls: 1}
upstreams: {primary: {}, azure: {}, openai: {}, anthropic: {}}
policies: {p: [config: {file: %q, name: chat}]}`, path))
	assert.Equal(t, []policies.Target{{Upstream: "primary"}, {Upstream: "openai"}, {Upstream: "anthropic"}}, job.Policy.Client.Targets("primary"))
}

func TestAStreamHasItsOwnTimeoutForEachRead(t *testing.T) {
	path := configtest.Save(t, "config.yaml", proxy{lone, "num_retries: 0, timeout: 1, stream_timeout: 3", ""}.text())
	for delay, want := range map[string]float64{"2s": 1, "4s": 0} {
		result, err := sim.Run(t.Context(), scenariotest.Job(t, fmt.Sprintf(`
load: {calls: 1, request: {stream: true, output_tokens: 5}}
upstreams: {primary: {latency: 10ms, token_delay: %s}}
policies: {p: [config: %q]}`, delay, path)))
		require.NoError(t, err)
		assert.InDelta(t, want, float64(result.Summary.Metrics[metrics.SuccessRate]), 0, delay)
	}
}

func TestNoSecretOrHostIsShown(t *testing.T) {
	layer := configtest.Read(t, gateway, "name: chat")
	layers, err := json.Marshal(layer.Layers())
	require.NoError(t, err)
	assert.NotRegexp(t, "secret|hunter2|example|WEST_KEY|chat-east", string(layers)+strings.Join(layer.Notes(), "\n"))
}

func TestWritingGoesWhereTheValueApplies(t *testing.T) {
	written := configtest.Written(t, gateway,
		"name: chat, set: {litellm_settings.request_timeout: 1500ms, router_settings.cooldown_time: 1m, model_list.1.litellm_params.timeout: 7}")
	assert.Equal(t, strings.NewReplacer(
		"request_timeout: 60", "request_timeout: 1.5", "timeout: 20 #", "timeout: 7 #", "last resort\n", "last resort\n  cooldown_time: 60\n",
	).Replace(gateway), written)
	both := proxy{lone, "num_retries: 1", "litellm_settings: {num_retries: 2}"}.text()
	assert.Equal(t, strings.Replace(both, "2", "4", 1), configtest.Written(t, both, "set: {litellm_settings.num_retries: 4}"))
}

func TestRoundTrip(t *testing.T) {
	configtest.RoundTrip(t, gateway, "name: chat")
	configtest.RoundTrip(t, "model_list:\n- model_name: a\n  litellm_params:\n    model: m\n", "")
}

func FuzzRead(f *testing.F) {
	configtest.Fuzz(f, gateway,
		proxy{[]string{"a order: 1, rpm: 5", "a order: 2, tpm: 9", "b"}, "default_fallbacks: [a, b], model_group_alias: {c: a}, enable_weighted_failover: true", ""}.text())
}
