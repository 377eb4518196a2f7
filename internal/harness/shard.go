package harness

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/drover/drover/internal/expect"
	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/internal/spec"
	"github.com/drover/drover/reports/document"
	"github.com/drover/drover/reports/metrics"
)

// MaxShards is the most shares that a job may be split into.
const MaxShards = 10_000

// Shard is one share of a job's scenarios and runs. Index counts from 0.
type Shard struct{ Index, Count int }

// ParseShard reads I/N, or a lone N with the index given apart, as a Kubernetes Indexed Job does.
func ParseShard(text, indexApart string) (*Shard, error) {
	index, count, whole := strings.Cut(text, "/")
	if !whole {
		index, count = "", text
	}
	index = strings.TrimSpace(index)
	if index == "" || index == "JOB_COMPLETION_INDEX" {
		index = indexApart
	}
	i, indexErr := strconv.Atoi(index)
	n, countErr := strconv.Atoi(strings.TrimSpace(count))
	switch {
	case indexErr != nil || countErr != nil:
		return nil, errors.New("write I/N, as in 0/4, or N alone where JOB_COMPLETION_INDEX is set")
	case n < 1 || n > MaxShards:
		return nil, fmt.Errorf("the number of shards must be from 1 to %d", MaxShards)
	case i < 0 || i >= n:
		return nil, fmt.Errorf("shards count from 0, so the index must be from 0 to %d", n-1)
	}
	return &Shard{Index: i, Count: n}, nil
}

// divide deals the runs out in turn, and leaves each entry with this shard's.
func (s *Shard) divide(entries []*entry, version string) *document.Shard {
	if s == nil {
		return nil
	}
	job, dealt := [][]byte{[]byte(version)}, 0
	for _, e := range entries {
		job = append(job, []byte(e.Engine), e.Resolved)
		e.indexes = slices.DeleteFunc(e.indexes, func(index int) bool { return (dealt+index)%s.Count != s.Index })
		dealt += e.Runs
	}
	return s.Of(job...)
}

// Deal returns a shard's share of some items, which are dealt to the shards in turn. A nil shard gets them all.
func Deal[Item any](s *Shard, items []Item) (share []Item) {
	if s == nil {
		return items
	}
	for i := s.Index; i < len(items); i += s.Count {
		share = append(share, items[i])
	}
	return share
}

// Of returns the shard as results hold it, given all that makes one job differ from another.
func (s *Shard) Of(job ...[]byte) *document.Shard {
	return &document.Shard{Index: s.Index, Count: s.Count, Job: digest(job...)}
}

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

// CheckShards returns an error unless some files are all the shards of one job, each once.
func CheckShards(files []string, shards []*document.Shard) error {
	byIndex, first := map[int]string{}, shards[0]
	for i, shard := range shards {
		switch {
		case shard == nil:
			return fmt.Errorf("%s is not a shard, and others are; report it apart", files[i])
		case shard.Job != first.Job:
			return differentJobs(files[0], files[i])
		case shard.Count != first.Count:
			return fmt.Errorf("%s is one of %d shards, and %s one of %d; use the same N for all", files[0], first.Count, files[i], shard.Count)
		case byIndex[shard.Index] != "":
			return fmt.Errorf("%s and %s are both shard %d/%d; give each once", byIndex[shard.Index], files[i], shard.Index, shard.Count)
		}
		byIndex[shard.Index] = files[i]
	}
	for index := range first.Count {
		if byIndex[index] == "" {
			return fmt.Errorf("shard %d/%d is missing; give all %[2]d files", index, first.Count)
		}
	}
	return nil
}

func differentJobs(file, other string) error {
	return fmt.Errorf("%s and %s are shards of different jobs; run every shard with the same build, scenarios and flags", file, other)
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
		merged.Problems = append(merged.Problems, part.Problems...)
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
		for _, name := range slices.Sorted(maps.Keys(run.Whole.Metrics)) {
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
