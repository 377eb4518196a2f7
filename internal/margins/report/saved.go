package report

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/drover/drover/internal/harness"
	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/reports/document"
)

// Parse reads a saved result, and refuses one that a report could not be trusted on.
func Parse(data []byte) (*Result, error) {
	r := &Result{}
	err := json.Unmarshal(data, r)
	if err == nil {
		err = r.check()
	}
	if err == nil {
		err = r.Conclude()
	}
	if err != nil {
		return nil, fmt.Errorf(`the results are damaged: %w; run "drover margins" again`, err)
	}
	return r, nil
}

func (r *Result) check() error {
	if len(r.Scenarios) == 0 {
		return errors.New("they hold no scenario")
	}
	for _, s := range r.Scenarios {
		cells := min(1, len(s.Axes))
		for _, axis := range s.Axes {
			cells *= len(axis.Values)
		}
		if len(s.Policies) == 0 || len(s.Axes) > 2 || s.isSweep() && cells == 0 || len(s.Axes) != len(r.Scenarios[0].Axes) {
			return fmt.Errorf("%s lacks policies, or has the wrong axes", s.Name)
		}
		for _, p := range s.Policies {
			if len(p.Cells) != cells || !p.isSound(len(s.Axes)) || !p.isWhole() && !r.Partial && r.Shard == nil {
				return fmt.Errorf("%s lacks figures of %s", s.Name, p.Name)
			}
		}
	}
	return nil
}

func (p *Policy) isSound(axes int) bool {
	if axes > 0 {
		return len(p.Details) == 0 && !slices.ContainsFunc(p.Cells, func(c Cell) bool { return len(c.Values) != axes || !slices.Contains(states, c.State) })
	}
	for _, margin := range All {
		m := p.Details[margin.Name]
		failed := slices.Contains([]Status{Found, Stopped, None, FailsAnyway}, m.Status)
		known := failed || slices.Contains([]Status{Over, NotApplicable, NotRun}, m.Status)
		agrees := p.Margins.Get(margin.Name) == m.Value || !m.Value.Known()
		if !known || !agrees || failed != (m.Failure != nil) || m.HoldsAgainAt > 0 && !failed {
			return false
		}
	}
	return len(p.Details) == len(All)
}

// Merge returns the result that one unsharded search would have given. Results that are not
// shards are put one after another. files names them in errors.
func Merge(files []string, results []*Result) (*Result, error) {
	shards := slicex.Map(results, func(r *Result) *document.Shard { return r.Shard })
	merged, add := results[0], (*Result).append
	if slices.ContainsFunc(shards, func(shard *document.Shard) bool { return shard != nil }) {
		if err := harness.CheckShards(files, shards); err != nil {
			return nil, err
		}
		merged.Shard, add = nil, (*Result).fill
	}
	for i, other := range results[1:] {
		if err := add(merged, other); err != nil {
			return nil, fmt.Errorf("%s: %w", files[i+1], err)
		}
		merged.Partial = merged.Partial || other.Partial
	}
	if err := merged.check(); err != nil {
		return nil, fmt.Errorf("the files do not make one result: %w", err)
	}
	return merged, merged.Conclude()
}

func (r *Result) append(other *Result) error {
	for _, s := range other.Scenarios {
		if r.scenario(s.Name) != nil {
			return fmt.Errorf(`an earlier file holds scenario %q too; report them apart, or compare them with "drover diff"`, s.Name)
		}
		if !s.variesLike(&r.Scenarios[0]) {
			return errors.New("it varies other values than the first file; report them apart")
		}
		r.Scenarios = append(r.Scenarios, s)
	}
	r.Skipped, r.Command = append(r.Skipped, other.Skipped...), ""
	return nil
}

// fill takes from another shard what it ran.
func (r *Result) fill(shard *Result) error {
	for _, s := range shard.Scenarios {
		for _, p := range s.Policies {
			into := r.scenario(s.Name).policy(p.Name)
			if into == nil || len(into.Cells) != len(p.Cells) {
				return errors.New("it holds other scenarios or policies than the first shard; run it again")
			}
			for name, margin := range p.Details {
				if margin.Status != NotRun {
					into.Put(name, margin)
				}
			}
			for i, cell := range p.Cells {
				if cell.State != Unknown {
					into.Cells[i] = cell
				}
			}
		}
	}
	return nil
}

func (r *Result) scenario(name string) *Scenario {
	return slicex.Find(r.Scenarios, func(s Scenario) bool { return s.Name == name })
}
