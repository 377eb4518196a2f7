package scenarios_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/conf"
)

func TestSetIsTheSameAsEditingTheFile(t *testing.T) {
	for set, edit := range map[string][2]string{
		"load.rate=200/s":                              {"10/s", "200/s"},
		" Load.Rate = 200/s ":                          {"10/s", "200/s"},
		"duration=1m":                                  {"30s", "1m"},
		"load.request.stream=true":                     {"clients: 2", "clients: 2\n  request: {stream: true}"},
		"upstreams.primary.latency={p50: 1s, p99: 2s}": {"50ms", "{p50: 1s, p99: 2s}"},
		"upstreams.primary.faults.1.probability=50%":   {"5%", "50%"},
		"upstreams.primary.faults=[]":                  {"- {status: 503, probability: 5%}", ""},
		"mine.retry.max_retries=0":                     {"max_retries: 3", "max_retries: 0"},
		"policies.mine.retry.budget.ratio=20%":         {"jitter: full", "budget: {ratio: 20%}"},
		"mine.timeout.total=5s":                        {"timeout: 10s", "timeout: 5s"},
		"mine.timeout.2.total=2s":                      {"timeout: 1s", "timeout: 2s"},
		"policies.none=[timeout: 1s]":                  {"none: []", "none: [timeout: 1s]"},
		"expect.mine=calls == 3":                       {"success_rate >= 99%", "calls == 3"},
	} {
		assert.Equal(t, resolved(t, mustParse(t, changed(t, edit[0], edit[1]))), resolved(t, mustParse(t, sound, set)), set)
	}
}

func TestSetTellsPoliciesFromKeys(t *testing.T) {
	named := func(name, retries string) string {
		return strings.ReplaceAll(changed(t, "max_retries: 3", "max_retries: "+retries), "mine", name)
	}
	for _, name := range []string{"v1.2", "load", "none.too"} {
		got := mustParse(t, named(name, "3"), name+".retry.max_retries=9", "load.clients=2", name+".retry.max_retries=7")
		assert.Equal(t, resolved(t, mustParse(t, named(name, "7"))), resolved(t, got), name)
	}
}

func TestBadSettings(t *testing.T) {
	for set, want := range map[string]string{
		"load.rate":                             "write PATH=VALUE",
		"=1":                                    "write PATH=VALUE",
		"load..rate=1/s":                        "a key is empty",
		"load.rate=":                            "has no value",
		"load.rate=5":                           `--set: load.rate = "5": a rate needs a unit`,
		"load.rte=5/s":                          `did you mean "rate"?`,
		"mien.retry.max_retries=1":              `did you mean "mine"?`,
		"mine=1":                                "name a layer and its key too",
		"mine.breaker.open_for=1s":              "has no breaker layer",
		"mine.timeout.3.total=1s":               "has 2 timeout layer(s)",
		"mine.retry.max_retrys=1":               `did you mean "max_retries"?`,
		"mine.retry.max_retries=-1":             "write 0 for one attempt",
		"upstreams.primry.latency=1s":           `did you mean "primary"?`,
		"upstreams.primary.faults.2.status=500": "is a list of 1",
	} {
		_, err := parse(sound, set)
		assert.ErrorContains(t, err, want, set)
		assert.ErrorContains(t, err, "--set", set)
	}
}

func FuzzAnySettingIsRefusedOrUsable(f *testing.F) {
	for _, set := range []string{"load.rate=1/s", "mine.timeout.2.total=1s", "mine.retry={}", "upstreams.primary.faults.1.until=1s", "policies.=[]", ".=", "mine.timeout.2=3s", "tune.vary.x=1..2"} {
		f.Add(set, "seed=2")
	}
	f.Fuzz(func(t *testing.T, first, second string) {
		if both := conf.Fold(first + second); strings.Contains(both, "replay") || strings.Contains(both, "targets") {
			return // they would open whatever path the fuzzer made up
		}
		if scenario, err := parse(sound, first, second); err == nil {
			requireUsable(t, scenario)
		} else {
			require.NotEmpty(t, err.Error())
		}
	})
}
