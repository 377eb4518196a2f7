package scenarios

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/spec"
	"github.com/drover/drover/policies"
	"github.com/drover/drover/reports/metrics"
)

// PolicyFile is one set of settings to run against many scenarios, as --policies takes it.
type PolicyFile struct {
	Description string                      `json:"description"`
	Policies    conf.Named[policies.Policy] `json:"policies" required:"true"`
	Expect      conf.Named[[]string]        `json:"expect"`
	// ExpectIn replaces, in one scenario, the expectations of the policies that it lists.
	ExpectIn conf.Named[conf.Named[[]string]] `json:"expect_in"`

	root *conf.Node
}

func readPolicyFile(path string) (*PolicyFile, error) {
	root, err := conf.ReadFile(path)
	if err != nil {
		return nil, err
	}
	file := &PolicyFile{root: root}
	return file, conf.Bind(root, file)
}

func (f *PolicyFile) setExpectations(s *Scenario) error {
	var own conf.Named[[]string]
	if found := f.ExpectIn.Find(s.Name); found != nil {
		own = *found
	}
	general := slices.DeleteFunc(slices.Clone(f.Expect), func(entry conf.Entry[[]string]) bool { return own.Index(entry.Name) >= 0 })
	for _, entry := range own {
		if !slices.ContainsFunc(s.Policies.Names(), func(name string) bool { return strings.EqualFold(name, entry.Name) }) {
			err := conf.Problem(entry.Name, "unknown policy; %s", conf.Suggest(entry.Name, s.Policies.Names()))
			return f.root.Locate(conf.Under(err, "expect_in", s.Name))
		}
	}
	// An empty list lifts a policy's expectations in this scenario.
	own = slices.DeleteFunc(slices.Clone(own), func(entry conf.Entry[[]string]) bool { return len(entry.Value) == 0 })

	generalClaims, err := spec.ParseClaims(general, s.Vocabulary())
	if located := f.root.Locate(conf.Under(err, "expect")); errors.Is(err, metrics.ErrUnknownScope) {
		return unfitError{located, "it lacks an upstream or a class that an expectation names"}
	} else if err != nil {
		return located
	}
	ownClaims, err := spec.ParseClaims(own, s.Vocabulary())
	s.Expect, s.Claims = slices.Concat(general, own), slices.Concat(generalClaims, ownClaims)
	return f.root.Locate(conf.Under(err, "expect_in", s.Name))
}

// checkScenarioNames looks at the names under expect_in that this run does not have. They may be
// the user's other files, so only a near miss of a built-in name is taken for a mistake.
func (f *PolicyFile) checkScenarioNames(all []*Scenario) (warnings []string, err error) {
	for _, name := range f.ExpectIn.Names() {
		_, isBuiltin := BuiltinText(name)
		if isBuiltin || slices.ContainsFunc(all, func(s *Scenario) bool { return strings.EqualFold(s.Name, name) }) {
			continue
		}
		if nearest := conf.Nearest(name, BuiltinNames()); nearest != "" && len(name) >= len(nearest)-2 {
			return nil, f.root.Locate(conf.Under(conf.Problem(name, "unknown scenario; did you mean %q?", nearest), "expect_in"))
		}
		warnings = append(warnings, fmt.Sprintf("%s: expect_in names %q, which is not among the scenarios of this run", f.root.Source, name))
	}
	return warnings, nil
}
