package harness

import (
	"errors"
	"fmt"
	"slices"

	"github.com/drover/drover/internal/expect"
	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/internal/spec"
	"github.com/drover/drover/reports/document"
	"github.com/drover/drover/reports/metrics"
)

// Saved is results with the name of the file that they came from.
type Saved struct {
	File    string
	Results *document.Results
}

// Merge returns the results that one unsharded run would have given. Files that
// are not shards are put one after another.
func Merge(files []Saved) (*document.Results, error) {
	if len(files) == 0 {
		return nil, errors.New("there are no results to merge")
	}
	if !slices.ContainsFunc(files, func(file Saved) bool { return file.Results.Shard != nil }) {
		return concatenate(files)
	}
	shards, err := inShardOrder(files)
	if err != nil {
		return nil, err
	}
	merged := *shards[0].Results
	merged.Shard, merged.Scenarios = nil, slices.Clone(merged.Scenarios)
	for i := range merged.Scenarios {
		if err := mergeScenario(&merged.Scenarios[i], i, shards); err != nil {
			return nil, fmt.Errorf("scenario %q: %w", merged.Scenarios[i].Name, err)
		}
	}
	Conclude(&merged)
	return &merged, nil
}

func concatenate(files []Saved) (*document.Results, error) {
	all := *files[0].Results
	all.Scenarios, all.Skipped = nil, nil
	from := map[[2]string]string{}
	for _, file := range files {
		for _, s := range file.Results.Scenarios {
			if other, repeated := from[[2]string{s.Name, s.Engine}]; repeated {
				return nil, fmt.Errorf(`%s and %s both hold scenario %q (%s); report them apart, or compare them with "drover diff"`,
					other, file.File, s.Name, s.Engine)
			}
			from[[2]string{s.Name, s.Engine}] = file.File
		}
		all.Scenarios, all.Skipped = append(all.Scenarios, file.Results.Scenarios...), append(all.Skipped, file.Results.Skipped...)
	}
	Conclude(&all)
	return &all, nil
}

func inShardOrder(files []Saved) ([]Saved, error) {
	names := slicex.Map(files, func(file Saved) string { return file.File })
	if err := CheckShards(names, slicex.Map(files, func(file Saved) *document.Shard { return file.Results.Shard })); err != nil {
		return nil, err
	}
	for _, file := range files {
		if len(file.Results.Scenarios) != len(files[0].Results.Scenarios) {
			return nil, differentJobs(files[0].File, file.File)
		}
	}
	return slices.SortedFunc(slices.Values(files), func(a, b Saved) int { return a.Results.Shard.Index - b.Results.Shard.Index }), nil
}

func mergeScenario(merged *document.Scenario, position int, shards []Saved) error {
	var names []string
	runs, noise := map[string][]document.Run{}, map[string]document.Noise{}
	merged.Policies, merged.Problems, merged.NotRun = []document.Policy{}, nil, nil
	for _, shard := range shards {
		part := &shard.Results.Scenarios[position]
		merged.Valid, merged.Partial = merged.Valid && part.Valid, merged.Partial || part.Partial
		for _, problem := range part.Problems {
			if !slices.Contains(merged.Problems, problem) {
				merged.Problems = append(merged.Problems, problem)
			}
		}
		for _, notRun := range part.NotRun {
			if merged.WhyNotRun(notRun.Policy) == "" {
				merged.NotRun = append(merged.NotRun, notRun)
			}
		}
		for _, policy := range part.Policies {
			if err := checkPoolable(policy.Runs); err != nil {
				return fmt.Errorf("%s %w", shard.File, err)
			}
			if len(policy.Noise.Seeds) > 0 {
				noise[policy.Name] = policy.Noise
			}
			if runs[policy.Name] == nil {
				names = append(names, policy.Name)
			}
			runs[policy.Name] = append(runs[policy.Name], policy.Runs...)
		}
	}
	for _, name := range slices.DeleteFunc(names, func(name string) bool { return merged.WhyNotRun(name) != "" }) {
		slices.SortFunc(runs[name], func(a, b document.Run) int { return a.Index - b.Index })
		distinct := slices.CompactFunc(slices.Clone(runs[name]), func(a, b document.Run) bool { return a.Index == b.Index })
		if len(distinct) != len(runs[name]) || len(distinct) != merged.Runs && merged.Valid && !merged.Partial {
			return fmt.Errorf("the shards do not hold each of the %d runs of %q once; run them again", merged.Runs, name)
		}
		pooled := Pool(name, runs[name], false)
		pooled.Noise = noise[name]
		merged.Policies = append(merged.Policies, pooled)
	}
	claims, err := claimsOf(merged)
	merged.Expectations = Judge(merged, claims, false)
	return err
}

func checkPoolable(runs []document.Run) error {
	if len(runs) == 0 || slices.ContainsFunc(runs, func(r document.Run) bool { return r.Whole == nil }) {
		return errors.New("lacks the figures of its runs; run that shard again")
	}
	for _, run := range runs {
		for _, name := range slicex.SortedKeys(run.Whole.Metrics) {
			if metrics.Lookup(name) == nil {
				return fmt.Errorf("has the metric %q, which this drover does not know; merge the shards with the build that ran them", name)
			}
		}
	}
	return nil
}

// claimsOf reads again the expectations that a shard left unjudged.
func claimsOf(scenario *document.Scenario) ([]spec.Claim, error) {
	var claims []spec.Claim
	for _, saved := range scenario.Expectations {
		expectation, err := expect.ParseSaved(scenario, saved)
		if err != nil {
			return nil, fmt.Errorf("expectation %q: %w", saved.Text, err)
		}
		claims = append(claims, spec.Claim{Policy: saved.Policy, Expectation: expectation})
	}
	return claims, nil
}
