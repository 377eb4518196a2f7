package scenarios_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/schema"
	"github.com/drover/drover/scenarios"
)

func open(t *testing.T, options scenarios.Options, names ...string) *scenarios.Selection {
	t.Helper()
	selection, err := scenarios.Open(names, options)
	require.NoError(t, err)
	return selection
}

func namesOf(selection *scenarios.Selection) (names []string) {
	for _, scenario := range selection.Scenarios {
		names = append(names, scenario.Name)
	}
	return names
}

func claimsOf(scenario *scenarios.Scenario) (claims []string) {
	for _, claim := range scenario.Claims {
		claims = append(claims, claim.Policy+": "+claim.Text)
	}
	return claims
}

func TestAFolderGivesItsScenariosAlone(t *testing.T) {
	folderOf(t, "b.yml", sound, "a.YAML", sound, ".hidden.yaml", "", "notes.txt", "", "below/c.yaml", sound, "empty/notes.txt", "",
		schema.FileName, schema.JSON, "mine.yaml", "policies: {other: []}",
		"results.json", `{"format": 1, "scenarios": []}`+strings.Repeat(" ", conf.MaxFileSize))
	selection := open(t, scenarios.Options{PoliciesFile: "./mine.yaml"}, ".", "b.yml", "Flapping")
	assert.Equal(t, []string{"a", "b", "flapping"}, namesOf(selection))

	for name, want := range map[string]string{
		"results.json": `"drover report" reads it`,
		"empty":        "holds no scenario",
		"b.ym":         `did you mean "b.yml"?`,
		"flaping":      `did you mean "flapping"?`,
		"zzzzzzzzzz":   `"drover list" shows`,
	} {
		_, err := scenarios.Open([]string{name}, scenarios.Options{})
		assert.ErrorContains(t, err, want)
	}
}

func TestTwoScenariosCannotShareAName(t *testing.T) {
	folderOf(t, "a.yaml", sound, "b.yaml", "name: A\n"+sound)
	_, err := scenarios.Open([]string{"."}, scenarios.Options{})
	assert.ErrorContains(t, err, `b.yaml:1: name = "A": is also the name of a.yaml`)
}

func TestFlagsComeBeforeTheFile(t *testing.T) {
	scenario := open(t, scenarios.Options{Seed: new(uint64(0)), Runs: new(3), Set: []string{"seed=9"}}, "flapping").Scenarios[0]
	assert.Equal(t, []any{uint64(0), 3}, []any{scenario.Seed, scenario.Runs})
}

func TestSelectingPolicies(t *testing.T) {
	folderOf(t, "s.yaml", sound)
	selection := open(t, scenarios.Options{Only: []string{"NONE"}}, "s.yaml", "flapping")
	require.Equal(t, []string{"s"}, namesOf(selection))
	assert.Equal(t, []string{"none"}, selection.Scenarios[0].Policies.Names())
	assert.Equal(t, []string{"mine: success_rate >= 99%"}, claimsOf(selection.Scenarios[0]), "kept, to be listed as skipped")
	assert.Equal(t, []scenarios.Skipped{{Name: "flapping", Reason: "it has none of the selected policies"}}, selection.Skipped)

	for _, only := range [][]string{{"mien"}, {"none", "mien"}} {
		_, err := scenarios.Open([]string{"s.yaml"}, scenarios.Options{Only: only})
		assert.EqualError(t, err, `--policy "mien": unknown policy; did you mean "mine"?`)
	}
}

const production = `policies:
  old: [retry]
  new: [timeout: 5s]
expect:
  old: [calls > 1]
  new: [calls > 2]
`

func TestAPoliciesFileReplacesPoliciesAndExpectations(t *testing.T) {
	folderOf(t, "p.yaml", production+"expect_in:\n  flapping: {new: [calls > 3]}\n  slow-tail: {old: []}\n  our-checkout: {old: []}",
		"our-checkout.yaml", "load: {rate: 1/s}")
	selection := open(t, scenarios.Options{PoliciesFile: "p.yaml", Set: []string{"old.retry.max_retries=1"}}, "all")
	assert.Equal(t, scenarios.BuiltinNames(), namesOf(selection))
	for _, scenario := range selection.Scenarios {
		want, special := map[string][]string{"flapping": {"old: calls > 1", "new: calls > 3"}, "slow-tail": {"new: calls > 2"}}[scenario.Name]
		if !special {
			want = []string{"old: calls > 1", "new: calls > 2"}
		}
		assert.Equal(t, want, claimsOf(scenario), scenario.Name)
		assert.Equal(t, []string{"old", "new"}, scenario.Policies.Names())
		assert.Equal(t, int64(2), scenario.Review(scenario.Policies[0].Value).Attempts)
	}
	assert.Equal(t, []string{`p.yaml: expect_in names "our-checkout", which is not among the scenarios of this run`}, selection.Warnings)
}

func TestScenariosThatLackWhatAPoliciesFileNamesAreSkipped(t *testing.T) {
	for _, text := range []string{"policies: {p: [fallback: {to: [primary, backup]}]}", "{policies: {p: }, expect: {p: [attempts(backup) == 0]}}"} {
		folderOf(t, "p.yaml", text)
		options := scenarios.Options{PoliciesFile: "p.yaml"}
		selection := open(t, options, "all")
		assert.Equal(t, []string{"hanging-primary", "sticky-failures"}, namesOf(selection))
		assert.Len(t, selection.Skipped, len(scenarios.BuiltinNames())-2)
		assert.Contains(t, selection.Skipped[0].Reason, "lacks an upstream")

		_, err := scenarios.Open([]string{"flapping"}, options)
		assert.ErrorContains(t, err, "p.yaml:1:", "with nothing left to run, it is an error")
	}
}

func TestBadPoliciesFiles(t *testing.T) {
	for text, want := range map[string]string{
		"expect: {}":                                            `p.yaml:1: the key "policies" is missing`,
		production + "load: {}":                                 "p.yaml:7: load: unknown key",
		production + "  nwe: [p99<1]":                           `p.yaml:7: expect.nwe: unknown policy; did you mean "new"?`,
		production + "expect_in: {flaping: {}}":                 `p.yaml:7: expect_in.flaping: unknown scenario; did you mean "flapping"?`,
		production + "expect_in: {our-checkout: {}}":            `p.yaml:7: expect_in.our-checkout: unknown scenario; correct the name`,
		production + "expect_in: {slow-tail: {nwe: []}}":        `p.yaml:7: expect_in.slow-tail.nwe: unknown policy`,
		production + "expect_in: {flapping: {nwe: []}}":         `p.yaml:7: expect_in.flapping.nwe: unknown policy`,
		production + "expect_in: {flapping: {new: [cals > 1]}}": `did you mean "calls"?`,
	} {
		folderOf(t, "p.yaml", text)
		_, err := scenarios.Open([]string{"flapping"}, scenarios.Options{PoliciesFile: "p.yaml"})
		assert.ErrorContains(t, err, want)
	}
	folderOf(t, "p.yaml", production)
	_, err := scenarios.Open([]string{"flapping"}, scenarios.Options{PoliciesFile: "p.yaml", Set: []string{"expect.old=calls > 9"}})
	assert.EqualError(t, err, "--set: expect: is taken from p.yaml; change it there")
}

func TestServingNeedsOnlyUpstreams(t *testing.T) {
	text := "{upstreams: {primary: }, policies: {p: }, expect: {client: [attempts > 0], p: [calls > 0]}}"
	scenario, err := scenarios.Parse("s.yaml", []byte(text), scenarios.Options{Serving: true})
	require.NoError(t, err)
	assert.Equal(t, []string{"client: attempts > 0"}, claimsOf(scenario))
}

func TestAPoliciesFileIsNoScenarioAndQualifiesABuiltInDescription(t *testing.T) {
	folderOf(t, "p.yaml", "policies: {mine: []}", "s.yaml", "description: Mine.\nload: {calls: 1}\nupstreams: {primary: {}}")
	_, err := scenarios.Open([]string{"p.yaml"}, scenarios.Options{})
	require.ErrorContains(t, err, "--policies FILE")

	selection, err := scenarios.Open([]string{"retry-storm", "s.yaml"}, scenarios.Options{PoliciesFile: "p.yaml"})
	require.NoError(t, err)
	changed, err := selection.Scenarios[0].With("seed=2")
	require.NoError(t, err)
	assert.Contains(t, changed.Description, "replaced here")
	assert.Equal(t, selection.Scenarios[0].Description, changed.Description)
	assert.Equal(t, "Mine.", selection.Scenarios[1].Description)
}
