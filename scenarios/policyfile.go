package scenarios

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/expect"
	"github.com/drover/drover/internal/scenariofile"
	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/internal/spec"
)

// policyFile is a file for --policies that has been read.
type policyFile struct {
	spec.PolicyFile
	root *conf.Node
}

func readPolicyFile(path string, only []string) (*policyFile, error) {
	root, err := parsePolicyFile(path, only)
	if err != nil {
		return nil, err
	}
	file := &policyFile{root: root}
	return file, conf.Bind(root, &file.PolicyFile)
}

func (f *policyFile) setExpectations(s *Scenario) error {
	var own conf.Named[[]string]
	if found := f.ExpectIn.Find(s.Name); found != nil {
		own = *found
	}
	general := slices.DeleteFunc(slices.Clone(f.Expect), func(entry conf.Entry[[]string]) bool { return own.Index(entry.Name) >= 0 })
	if err := f.checkPolicyNames(s.Name, s.Policies.Names()); err != nil {
		return err
	}
	// An empty list lifts a policy's expectations in this scenario.
	own = slices.DeleteFunc(slices.Clone(own), func(entry conf.Entry[[]string]) bool { return len(entry.Value) == 0 })

	generalClaims, err := spec.ParseClaims(general, s.Vocabulary())
	if located := f.root.Locate(conf.Under(err, "expect")); errors.Is(err, expect.ErrUnknownScope) {
		return unfitError{located, "it lacks an upstream or a class that an expectation names"}
	} else if err != nil {
		return located
	}
	ownClaims, err := spec.ParseClaims(own, s.Vocabulary())
	s.Expect, s.Claims = slices.Concat(general, own), slices.Concat(generalClaims, ownClaims)
	return f.root.Locate(conf.Under(err, "expect_in", s.Name))
}

// checkPolicyNames refuses an unknown policy under one scenario of expect_in.
func (f *policyFile) checkPolicyNames(scenario string, known []string) error {
	expectations := f.ExpectIn.Find(scenario)
	if expectations == nil {
		return nil
	}
	for _, name := range expectations.Names() {
		if !slicex.ContainsFold(known, name) {
			return f.root.Locate(conf.Under(conf.Problem(name, "unknown policy; %s", conf.Suggest(name, known)), "expect_in", scenario))
		}
	}
	return nil
}

// checkScenarioNames refuses a name under expect_in that no scenario has, since its expectations would
// never be judged. One file may serve several runs, so a scenario that is built in or lies nearby counts.
func (f *policyFile) checkScenarioNames(all []*Scenario) (warnings []string, err error) {
	known, policyNames := BuiltinNames(), f.Policies.Names()
	for _, s := range all {
		known, policyNames = append(known, s.Name), append(policyNames, s.Policies.Names()...)
	}
	nearby := sync.OnceValue(func() []string { return f.nearbyScenarios(all) })
	for _, name := range f.ExpectIn.Names() {
		switch {
		case slicex.ContainsFold(known, name):
		case slicex.ContainsFold(nearby(), name):
			warnings = append(warnings, fmt.Sprintf("%s: expect_in names %q, which is not among the scenarios of this run", f.root.Source, name))
		default:
			remedy := "correct the name, or add that scenario's file to the run"
			if nearest := conf.Nearest(name, slices.Concat(known, nearby())); nearest != "" {
				remedy = fmt.Sprintf("did you mean %q?", nearest)
			}
			return nil, f.root.Locate(conf.Under(conf.Problem(name, "unknown scenario; %s", remedy), "expect_in"))
		}
		if err := f.checkPolicyNames(name, policyNames); err != nil {
			return nil, err
		}
	}
	return warnings, nil
}

// nearbyScenarios names the scenarios that lie beside those of the run, or at most
// one folder below the working folder or this file's. It skips what it cannot read.
func (f *policyFile) nearbyScenarios(all []*Scenario) (names []string) {
	folders := slicex.Map(all, func(s *Scenario) string { return filepath.Dir(s.File) })
	for _, top := range []string{".", filepath.Dir(f.root.Source)} {
		folders = append(folders, top)
		entries, _ := os.ReadDir(top)
		for _, entry := range entries {
			if entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") {
				folders = append(folders, filepath.Join(top, entry.Name()))
			}
		}
	}
	for _, folder := range slices.Compact(slices.Sorted(slices.Values(folders))) {
		paths, _ := scenariofile.FilesIn(folder)
		for _, path := range paths {
			if name, ok := scenarioNameIn(path); ok {
				names = append(names, name)
			}
		}
	}
	return names
}

func scenarioNameIn(path string) (name string, ok bool) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return "", false
	}
	root, err := conf.ReadFile(path)
	if err != nil || cmp.Or(root.Child("upstreams"), root.Child("load"), root.Child("replay")) == nil {
		return "", false
	}
	if stated := root.Child("name"); stated != nil {
		return stated.Text, true
	}
	return nameOfFile(path), true
}
