package imported_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/config"
	"github.com/drover/drover/internal/config/configtest"
	"github.com/drover/drover/internal/config/imported"
	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/internal/system"
	"github.com/drover/drover/policies"
)

const ordersPath = "../../../docs/examples/orders.yaml"

func textOf(tb testing.TB, path string) string {
	text, err := os.ReadFile(path)
	require.NoError(tb, err)
	return string(text)
}

// samples returns the text of a valid file, or more, of each format.
func samples(tb testing.TB) []string {
	paths, err := filepath.Glob("../*/testdata/*.y*ml")
	require.NoError(tb, err)
	return slicex.Map(append(paths, ordersPath), func(path string) string { return textOf(tb, path) })
}

// open returns each policy of a file.
func open(path string, text []byte) (all conf.Named[system.Policy], err error) {
	files, err := imported.Parse(path, text)
	if err != nil {
		return nil, err
	}
	names, err := files.Names()
	if err != nil {
		return nil, err
	}
	root, err := files.PolicyFile(path, names)
	if err != nil {
		return nil, err
	}
	return all, conf.Bind(root.Child("policies"), &all)
}

// forSeeds checks a property on seeded draws.
func forSeeds(t *testing.T, check func(t *testing.T, random *rand.Rand)) {
	for seed := range uint64(40) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { check(t, rand.New(rand.NewPCG(seed, 0))) }) //nolint:gosec // a seeded test
	}
}

func pick[T any](random *rand.Rand, from ...T) T { return from[random.IntN(len(from))] }

// asSaved draws one of the texts as an editor may have saved it, and one of its policies.
func asSaved(t *testing.T, random *rand.Rand, texts []string) (string, conf.Entry[system.Policy]) {
	text := pick(random, texts...)
	text = pick(random, text, strings.TrimRight(text, "\n"))
	text = pick(random, "", "\ufeff", "# é\n", "---\n---\n") + pick(random, text, strings.ReplaceAll(text, "\n", "\r\n"))
	all, err := open("in.yaml", []byte(text))
	require.NoError(t, err)
	return text, pick(random, all...)
}

func setting(key config.Key, value string) policies.Setting {
	return policies.Setting{Path: key.Path, Value: fmt.Sprintf("%q", value)}
}

func TestWritingPresentValuesChangesNoByte(t *testing.T) {
	texts, out := samples(t), filepath.Join(t.TempDir(), "out.yaml")
	forSeeds(t, func(t *testing.T, random *rand.Rand) {
		text, policy := asSaved(t, random, texts)
		var settings []policies.Setting
		for _, key := range imported.Keys(policy.Value) {
			if _, err := key.Unit(key.Value); err == nil && key.Value != "" {
				settings = append(settings, setting(key, key.Value))
			}
		}
		same, err := policy.Value.With("test", settings...)
		require.NoError(t, err)
		require.NoError(t, imported.Write(same, out))
		require.Equal(t, text, textOf(t, out))
	})
}

func TestAWrittenFileGivesTheLayersThatWereRun(t *testing.T) {
	texts := []string{textOf(t, ordersPath), textOf(t, "testdata/istio.yaml"), textOf(t, "testdata/envoy.yaml")}
	out := filepath.Join(t.TempDir(), "out.yaml")
	forSeeds(t, func(t *testing.T, random *rand.Rand) {
		text, policy := asSaved(t, random, texts)
		keys := imported.Keys(policy.Value)
		random.Shuffle(len(keys), func(i, j int) { keys[i], keys[j] = keys[j], keys[i] })
		keys = keys[:1+random.IntN(5)]
		settings := slicex.Map(keys, func(key config.Key) policies.Setting {
			values := slicex.Filter([]string{"7", "40", "2.5", "40ms", "50ms", "reset,5xx"}, func(value string) bool {
				_, err := key.Unit(value)
				return err == nil
			})
			// A bound must not fall below what it bounds.
			if strings.Contains(key.Path, "max_interval") || strings.Contains(key.Path, "max_ejection_time") {
				values = []string{"90s"}
			}
			if key.Path == "config.timeout" {
				values = []string{"2500ms"}
			}
			return setting(key, pick(random, values...))
		})
		changed, err := policy.Value.With("test", settings...)
		require.NoError(t, err)
		require.NoError(t, imported.Write(changed, out))

		written := textOf(t, out)
		again, err := open(out, []byte(written))
		require.NoError(t, err)
		ran, _ := json.Marshal(changed.Filled())
		read, _ := json.Marshal(again.Find(policy.Name).Filled())
		require.JSONEq(t, string(ran), string(read))
		lost := slicex.Filter(strings.Split(text, "\n"), func(line string) bool { return !strings.Contains(written, line) })
		require.LessOrEqual(t, len(lost), len(keys), "only the lines of the changed keys may differ")
		require.Equal(t, strings.Count(text, "#"), strings.Count(written, "#"))
	})
}

func TestOnlyTheChangedValuesDiffer(t *testing.T) {
	orders := textOf(t, ordersPath)
	written := configtest.Written(t, orders, "retries: {attempts: 1, backoff: 200ms}", "trafficPolicy.retryBudget.percent: 20", "timeout: 5000ms")
	want := strings.NewReplacer("attempts: 3 #", "attempts: 1 #", "connect-failure\n", "connect-failure\n        backoff: 200ms\n").Replace(orders)
	assert.Equal(t, want+"    retryBudget: {percent: 20}\n", written)
}

func TestJSONStaysJSON(t *testing.T) {
	const before = `{"virtualHosts": [{"routes": [{"route": {"cluster": "a", "retryPolicy": {"retryOn": "5xx", "numRetries": 3}}}]}]}`
	after := configtest.Written(t, before, "retry_policy.num_retries: 1", "timeout: 2s")
	assert.Equal(t, strings.Replace(before, "3}", `1}, "timeout": "2s"`, 1), after)
}

func TestAValueThatAnAnchorSharesIsNotWritten(t *testing.T) {
	const shared = `virtual_hosts:
  - routes:
      - {name: a, route: {cluster: a, retry_policy: &usual {retry_on: 5xx, num_retries: 3}}}
      - {name: b, route: {cluster: a, retry_policy: *usual}}
`
	for name, want := range map[string]string{"a": "would change something else", "b": "line 4 is an alias"} {
		_, err := configtest.Read(t, shared, "name: "+name, "retry_policy.num_retries: 1").Rewritten()
		assert.ErrorContains(t, err, want)
	}
}

func TestChangesToSeveralFilesGoToAFolder(t *testing.T) {
	service, rule, _ := strings.Cut(textOf(t, ordersPath), "---\n")
	servicePath := configtest.Save(t, "service.yaml", service)
	folder := filepath.Dir(servicePath)
	rulePath := filepath.Join(folder, "rule.yaml")
	require.NoError(t, os.WriteFile(rulePath, []byte(rule), 0o600))
	layers, err := policies.Parse(filepath.Join(folder, "scenario.yaml"), []byte("[timeout: 9s, config: {file: [service.yaml, rule.yaml]}]"))
	require.NoError(t, err)
	policy, err := system.Policy{Client: layers}.With("test",
		policies.Setting{Path: "config.retries.attempts", Value: "1"}, policies.Setting{Path: "trafficPolicy.retryBudget.percent", Value: "5"})
	require.NoError(t, err)

	require.ErrorContains(t, imported.Write(policy, servicePath), "name a folder")
	require.Equal(t, service, textOf(t, servicePath))
	require.NoError(t, imported.Write(policy, folder))
	assert.Contains(t, textOf(t, servicePath), "attempts: 1 #")
	assert.Contains(t, textOf(t, rulePath), "percent: 5")
	assert.ErrorContains(t, imported.Write(policy, folder), "has changed since it was read")
}

func TestACopyIsAsPrivateAsItsSource(t *testing.T) {
	source := configtest.Save(t, "orders.yaml", textOf(t, ordersPath))
	require.NoError(t, os.Chmod(source, 0o600))
	layers, err := policies.Parse(source, []byte("[config: orders.yaml]"))
	require.NoError(t, err)
	require.NoError(t, imported.Write(system.Policy{Client: layers}, source+".copy"))
	before, _ := os.Stat(source)
	after, err := os.Stat(source + ".copy")
	require.NoError(t, err)
	assert.Equal(t, before.Mode(), after.Mode())
}

func FuzzRead(f *testing.F) {
	for _, text := range samples(f) {
		f.Add([]byte(text), uint8(0), "7")
	}
	f.Fuzz(func(t *testing.T, text []byte, key uint8, value string) {
		all, err := open("fuzz.yaml", text)
		if err != nil {
			return
		}
		policy := all[0].Value
		require.NoError(t, policy.Validate())
		policy.Client.Review(policies.Facts{})
		keys := imported.Keys(policy)
		if len(keys) == 0 {
			return
		}
		changed, err := policy.With("fuzz", setting(keys[int(key)%len(keys)], value))
		if err != nil {
			return
		}
		if texts, err := imported.InSystem(changed)[0].Rewritten(); err == nil && len(texts) > 0 {
			_, err := imported.Parse("fuzz.yaml", texts["fuzz.yaml"])
			require.NoError(t, err)
		}
	})
}
