package scenarios_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/spec"
	"github.com/drover/drover/scenarios"
)

const sound = `duration: 30s
load:
  rate: 10/s
  clients: 2
upstreams:
  primary:
    latency: 50ms
    faults:
      - {status: 503, probability: 5%}
policies:
  none: []
  mine:
    - timeout: 10s
    - retry: {max_retries: 3, jitter: full}
    - timeout: 1s
expect:
  mine:
    - success_rate >= 99%
`

// changed returns the sound scenario with each old text replaced by the new one after it.
func changed(t testing.TB, pairs ...string) string {
	t.Helper()
	text := sound
	for i := 0; i < len(pairs); i += 2 {
		require.Contains(t, text, pairs[i])
		text = strings.Replace(text, pairs[i], pairs[i+1], 1)
	}
	return text
}

func parse(text string, set ...string) (*scenarios.Scenario, error) {
	return scenarios.Parse("s.yaml", []byte(text), scenarios.Options{Set: set})
}

func mustParse(t testing.TB, text string, set ...string) *scenarios.Scenario {
	t.Helper()
	scenario, err := parse(text, set...)
	require.NoError(t, err)
	return scenario
}

func resolved(t testing.TB, scenario *scenarios.Scenario) string {
	t.Helper()
	text, err := json.Marshal(scenario)
	require.NoError(t, err)
	return string(text)
}

// folderOf writes files, each a name and then its text, and makes their folder the working one.
func folderOf(t *testing.T, files ...string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for i := 0; i < len(files); i += 2 {
		require.NoError(t, os.MkdirAll(filepath.Dir(files[i]), 0o700))
		require.NoError(t, os.WriteFile(files[i], []byte(files[i+1]), 0o600))
	}
}

// repeated returns count items, numbered from 0 by format, for a list or a map on one line.
func repeated(format string, count int) string {
	items := make([]string, count)
	for i := range items {
		items[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(items, ", ")
}

func TestAScenarioWithNoPoliciesIsCheckedForItsOwnUse(t *testing.T) {
	const upstreams, load = "upstreams: {primary: {}}\n", "load: {calls: 1}\n"
	for text, policyCount := range map[string]int{
		upstreams: 0,
		upstreams + load + "expect: {client: [calls > 0]}":  0,
		upstreams + load + "expect: {service: [calls > 0]}": 1,
	} {
		s, err := scenarios.Parse("s.yaml", []byte(text), scenarios.Options{AnyUse: true})
		require.NoError(t, err, text)
		assert.Len(t, s.Policies, policyCount, text)
	}
	_, err := scenarios.Parse("s.yaml", []byte(upstreams+"policies: {p: []}"), scenarios.Options{AnyUse: true})
	assert.ErrorContains(t, err, "has no load")
}

func TestDefaults(t *testing.T) {
	assert.JSONEq(t, `{
		"name": "s", "duration": "1s", "seed": 1, "runs": 1,
		"load": {"rate": "1/s", "arrival": "poisson", "clients": 1,
			"request": {"model": "gpt-4.1", "prompt_tokens": 200, "output_tokens": 50, "stream": false}},
		"upstreams": {"api": {"api": "openai", "latency": "0s"}}, "policies": {"none": []}
	}`, resolved(t, mustParse(t, "{duration: 1s, load: {rate: 1/s}, upstreams: {api: }, policies: {none: }}")))
}

type mistake struct {
	old, new string
	line     int
	value    string
	remedy   string
}

func assertRefused(t *testing.T, mistakes []mistake) {
	t.Helper()
	for _, m := range mistakes {
		_, err := parse(changed(t, m.old, m.new))
		var placed *conf.Error
		if assert.ErrorAs(t, err, &placed, "%.60s", m.new) {
			assert.Equal(t, []any{"s.yaml", m.line, m.value}, []any{placed.Source, placed.Line, placed.Value}, "%v", err)
			assert.Contains(t, placed.Message, m.remedy)
		}
	}
}

func TestBadInputNamesFileLineValueAndRemedy(t *testing.T) {
	const clients = "clients: 2"
	assertRefused(t, []mistake{
		{"latency:", "latancy:", 7, "50ms", `did you mean "latency"?`},
		{"50ms", "50", 7, "50", "write 50s or 50ms"},
		{"5%", "5", 9, "5", "did you mean 5%?"},
		{"max_retries: 3", "max_retries: -1", 14, "-1", "write 0 for one attempt"},
		{"- retry:", "- rety:", 14, "", `did you mean "retry"?`},
		{"expect:\n  mine", "expect:\n  mien", 17, "", `did you mean "mine"?`},
		{"success_rate", "success_rat", 18, "success_rat >= 99%", `did you mean "success_rate"?`},
		{"99%", "non.success_rate", 18, "success_rate >= non.success_rate", `did you mean "none"?`},
		{"success_rate", "success_rate(primry)", 18, "success_rate(primry) >= 99%", `did you mean "primary"?`},
		{"\n    - success_rate >= 99%", "", 17, "", "expects nothing"},
		{"load:", "x-load:", 1, "", `"load: {rate: 100/s}"`},
		{"policies:", "x-policies:", 1, "", "has no policies"},
		{"upstreams:", "x-upstreams:", 1, "", "has no upstreams"},
		{"  rate: 10/s\n", "", 2, "", "makes no calls"},
		{"10/s", "0/s", 3, "0/s", "a rate above 0"},
		{"10/s", "10", 3, "10", "write 10/s or 10/m"},
		{"duration: 30s", "seed: 1", 2, "", `add "duration: 30s"`},
		{clients, "clients: 0", 4, "0", "from 1 to"},
		{clients, "think: 1s", 4, "1s", "remove it, or rate"},
		{clients, "bursts: [{at: 30s, calls: 1}]", 4, "30s", "make it earlier"},
		{clients, "bursts: [{calls: 1}]", 4, "", `"at" is missing`},
		{clients, "stages: [{at: 2s, rate: 1/s}, {at: 1s, rate: 1/s}]", 4, "1s", "list them in order"},
		{clients, "stages: [{at: 1s, rate: 1/s, ramp: 5s}, {at: 2s, rate: 1/s}]", 4, "5s", "shorten it"},
		{clients, "classes: {a: {share: 50%}, b: {share: 40%}}", 4, "", "add up to 90%"},
		{clients, "classes: {primary: {share: 100%}}", 4, "", "rename one"},
		{clients, "request: {output_tokens: 0}", 4, "0", "1 or more"},
		{"status: 503", "status: 200", 9, "200", "kind: error_body"},
		{"status: 503", "kind: freeze", 9, "freeze", "needs an until"},
		{"status: 503", "kind: timeout, work: 1s", 9, "1s", "applies to a status only"},
		{"probability: 5%", "from: 5s, until: 2s", 9, "2s", "not a length"},
		{"latency: 50ms", "capacity: {queue: 5}", 7, "5", "set workers too"},
		{"latency: 50ms", "price: {gpt-4.1: 8}", 7, "", `add a "default" price`},
		{"none: []", "none: [fallback: {to: [primary, backup]}]", 11, "backup", "primary"},
		{"  primary:", "  a:\n  b:", 12, "", `name one of them "primary"`},
		{clients, "rate: 20/s", 4, "20/s", "already set on line 3"},
		{"  rate", "\trate", 3, "", "indent with spaces"},
		{"duration: 30s", "duration:\u00a030s", 2, "", "no-break spaces"},
		{"duration: 30s", "```yaml\nduration: 30s", 1, "", "Markdown fence"},
	})
	_, err := parse("# nothing\n")
	assert.ErrorContains(t, err, "s.yaml: is empty")
}

func TestLimits(t *testing.T) {
	const clients = "clients: 2"
	bomb := "x-0: &a0 [1, 1, 1, 1, 1, 1, 1, 1, 1, 1]"
	for i := 1; i < 30; i++ {
		bomb += fmt.Sprintf("\nx-%d: &a%[1]d [%s]", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 10))
	}
	assertRefused(t, []mistake{
		{"30s", "30s #" + strings.Repeat("x", conf.MaxFileSize), 0, "", "over the limit of 1 MiB"},
		{"50ms", strings.Repeat("[", 50) + strings.Repeat("]", 50), 7, "", "nested more than 40 deep"},
		{"duration: 30s", bomb, 1, "", "once aliases are expanded"},
		{"30s", "169h", 1, "169h", "to 168h"},
		{"30s", "30s\nruns: 10001", 2, "10001", "from 1 to 10000"},
		{"30s", "30s\ndrain: 25h", 2, "25h", "to 24h"},
		{clients, "clients: 100001", 4, "100001", "from 1 to 100000"},
		{clients, "calls: 1000000001", 4, "1000000001", "to 1000000000"},
		{"10/s", "1e8/s", 3, "1e8/s", "3e+09 calls a run"},
		{"30s\nload:\n  rate: 10/s\n  clients: 2", "24h\nload:\n  think: 0\n  clients: 1000", 4, "1000", "1.73e+09 calls a run"},
		{clients, "bursts: [{at: 0, calls: 2000001}]", 4, "2000001", "to 2000000"},
		{clients, "bursts: [{at: 0, calls: 2000000}, {at: 0, calls: 2000000}]", 4, "", "4000000 calls at one instant"},
		{clients, "request: {prompt_tokens: 1000001}", 4, "1000001", "limit of 1000000 tokens"},
		{clients, "classes: {" + repeated("c%d: {share: 5%%}", 20) + "}", 4, "", "the most is 16"},
		{"upstreams:", "upstreams: {" + repeated("u%d: {}", 17) + "}\nx-old:", 5, "", "the most is 16"},
		{"policies:", "policies: {" + repeated("p%d: []", 51) + "}\nx-old:", 10, "", "the most is 50"},
		{"policies:", "runs: 10000\npolicies:\n  third: []", 11, "", "limit of 20000 runs"},
		{"none: []", "none: [" + repeated("timeout: 1%ds", 33) + "]", 11, "", "the most is 32"},
		{"- success_rate >= 99%", "[" + repeated("calls > %d", 1001) + "]", 18, "calls > 1000", "limit of 1000 expectations"},
		{"- {status: 503, probability: 5%}", "[" + repeated("{status: 50%d, until: 100us, every: 1ms}", 4) + "]", 9, "1ms", "more than 100000 times"},
	})
	_, err := scenarios.Parse("s.yaml", []byte(sound), scenarios.Options{Runs: new(0)})
	assert.ErrorContains(t, err, "--runs: must be from 1 to 10000")
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	want := resolved(t, mustParse(t, sound))
	utf16 := func(order unicode.Endianness) string {
		text, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(sound)
		require.NoError(t, err)
		return text
	}
	indented, err := json.MarshalIndent(json.RawMessage(want), "", "\t")
	require.NoError(t, err)
	for name, text := range map[string]string{
		"CRLF":             strings.ReplaceAll(sound, "\n", "\r\n"),
		"BOM":              "\ufeff" + sound,
		"UTF-16 LE":        utf16(unicode.LittleEndian),
		"UTF-16 BE":        utf16(unicode.BigEndian),
		"document markers": "---\n" + sound + "...\n",
		"tabs after keys":  changed(t, "duration: 30s", "duration:\t30s\t# long"),
		"spaces in values": changed(t, "30s", "30 s", "5%", "5 %", "10/s", "10 / sec", "50ms", "50\u00a0ms"),
		"letter case":      changed(t, "full", "Full", "max_retries", "Max-Retries", "load:", "Load:", "- retry", "- Retry"),
		"quoted numbers":   changed(t, "503", `"503"`, "clients: 2", "clients: '2'", "5%", `"0.05"`),
		"a list of one":    changed(t, "- {status", "{status", "- success_rate", "success_rate"),
		"anchors":          "x-retry: &r {max_retries: 9, jitter: full}\n" + changed(t, "{max_retries: 3, jitter: full}", "{<<: *r, max_retries: 3}"),
		"JSON with tabs":   string(indented),
	} {
		scenario, err := parse(text)
		if assert.NoError(t, err, name) {
			assert.Equal(t, want, resolved(t, scenario), name)
		}
	}
}

func TestTheResolvedScenarioReadsBackAndRunsAlike(t *testing.T) {
	selection, err := scenarios.Open([]string{"testdata/cases", "../docs/examples/incident.yaml"}, scenarios.Options{})
	require.NoError(t, err)
	for _, scenario := range append(selection.Scenarios, builtins(t)...) {
		again := mustParse(t, resolved(t, scenario))
		assert.Equal(t, resolved(t, scenario), resolved(t, again))
		assert.Equal(t, scenario.Plan(), again.Plan(), scenario.Name)
		if scenario.File == "" {
			first, _ := json.Marshal(simulate(t, scenario).Policies)
			second, _ := json.Marshal(simulate(t, again).Policies)
			assert.True(t, string(first) == string(second), scenario.Name)
		}
	}
}

func TestSecretsReachNoOutput(t *testing.T) {
	const secret = "sk-hunter2"
	scenario := mustParse(t, changed(t,
		"clients: 2", "request: {api_key: old-"+secret+"}",
		"latency: 50ms", "api_key: "+secret,
		"probability: 5%", "headers: {Set-Cookie: "+secret+", X-Note: shown}",
	))
	saved := resolved(t, scenario)
	assert.NotContains(t, saved+fmt.Sprintf("%+v", scenario.Upstreams[0].Value.APIKey), secret)
	assert.Contains(t, saved, "shown")
	_, err := parse(saved)
	assert.ErrorContains(t, err, "put the keys back", "the wrong key must not read back as the right one")

	for _, line := range []string{
		"api_kye_key: %s", "apikey: %s", `api_key: "%s\nmore"`, "api_key: [%s]", `api_key: "%s`, "api_key: %s\n    api_key: %[1]s",
		"capacity: {api_key:%s}", "api_key:%s",
	} {
		_, err := parse(changed(t, "latency: 50ms", fmt.Sprintf(line, secret)))
		if assert.Error(t, err, line) {
			assert.NotContains(t, err.Error(), secret)
		}
	}
	for _, set := range []string{"upstreams.primary.api_key %s", "upstreams.primry.api_key=%s", "load.api_key=%s", "upstreams.primary.api_key=[%s"} {
		_, err := parse(sound, fmt.Sprintf(set, secret))
		if assert.Error(t, err, set) {
			assert.NotContains(t, err.Error(), secret)
		}
	}
}

// requireUsable checks what every scenario that was accepted must allow.
func requireUsable(t *testing.T, scenario *scenarios.Scenario) {
	t.Helper()
	scenario.Plan()
	for _, policy := range scenario.Policies {
		scenario.Review(policy.Value)
	}
	require.LessOrEqual(t, scenario.ExpectedCalls(), float64(spec.MaxCalls))
	saved := resolved(t, scenario)
	if again, err := parse(saved); err != nil {
		require.ErrorContains(t, err, "put the keys back", saved)
	} else {
		require.Equal(t, saved, resolved(t, again))
	}
}

func FuzzAnyFileIsRefusedOrUsable(f *testing.F) {
	f.Add(sound)
	for _, name := range scenarios.BuiltinNames() {
		text, _ := scenarios.BuiltinText(name)
		f.Add(string(text))
	}
	f.Fuzz(func(t *testing.T, text string) {
		// These would open whatever path the fuzzer made up.
		if root, err := conf.Parse("", []byte(text)); err == nil && (root.Child("replay") != nil || root.Child("load").Child("targets") != nil) {
			return
		}
		if scenario, err := parse(text); err == nil {
			requireUsable(t, scenario)
		} else {
			require.ErrorContains(t, err, "s.yaml")
		}
	})
}
