package scenarios

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/override"
	"github.com/drover/drover/internal/replay"
	"github.com/drover/drover/internal/scenariofile"
	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/internal/spec"
	"github.com/drover/drover/internal/system"
)

// unfitError is a scenario that is sound, but that the options cannot be applied to.
type unfitError struct {
	error
	reason string
}

type reader struct {
	Options
	replacement *policyFile // nil without a PoliciesFile
	offered     []string    // the policies of every scenario read
	asOverload  bool        // whether this is the second entry of a replay that names no cause
}

func newReader(options Options) (r *reader, err error) {
	r = &reader{Options: options}
	if options.Runs != nil {
		if err := conf.Between("--runs", *options.Runs, 1, spec.MaxRuns); err != nil {
			return nil, err
		}
	}
	if options.PoliciesFile != "" {
		r.replacement, err = readPolicyFile(options.PoliciesFile, options.Only)
	}
	return r, err
}

// read returns the scenario too if the error is an unfitError.
func (r *reader) read(d scenariofile.Document) (*Scenario, error) {
	if d.Root.Kind == conf.Null {
		return nil, d.Root.Errorf(`is empty; "drover init" writes a scenario to start from`)
	}
	if d.Root.Loaded == nil {
		d.Root.Loaded = new(conf.Cache)
	}
	origin := &origin{document: d, reader: *r}
	origin.document.Root = d.Root.Clone()
	if r.replacement != nil {
		d.Root.Remove("expect")
		// A built-in description tells how that scenario's own policies fare, which may be the opposite of what these do.
		if description := d.Root.Child("description"); description != nil && d.File == "" {
			description.Text += " (That describes its own policies, which are replaced here.)"
		}
		if err := d.Root.Put([]string{"policies"}, r.replacement.root.Child("policies").Clone()); err != nil {
			return nil, err
		}
	}
	if err := override.Apply(d.Root, r.Set); err != nil {
		return nil, err
	}
	if r.replacement != nil && d.Root.Child("expect") != nil && !r.setsAllExpectations() {
		return nil, d.Root.Child("expect").Errorf("is taken from %s; change it there", r.PoliciesFile)
	}
	replayed, err := replay.Expand(d.Root, spec.MaxDuration, r.cause())
	if err != nil {
		return nil, err
	}
	s := &Scenario{File: d.File, ReplayFile: replayed.File, Trace: replayed.Trace, replayed: replayed, found: d.Found, origin: origin}
	if err := spec.Bind(d.Root, &s.format); err != nil {
		return nil, err
	}
	s.scaleGoodput()
	s.Name = cmp.Or(s.Name, nameOfFile(d.Root.Source))
	s.Seed, s.Runs = *cmp.Or(r.Seed, &s.Seed), *cmp.Or(r.Runs, &s.Runs)
	// Until then the scenario has the name under which a policies file knows both entries.
	defer r.labelEntry(s)
	forOthers := r.AnyUse && len(s.Policies) == 0
	if r.Serving || forOthers && (s.Load == nil || s.Expect.Index(OutsideClient) >= 0) {
		return s, r.serveOnly(s)
	}
	forService := r.ForService || forOthers
	if forService && len(s.Policies)+len(r.policies) == 0 {
		s.Policies = conf.Named[system.Policy]{{Name: "service"}}
		s.needsService = true
	}
	if err := r.complete(s); err != nil {
		return s, err
	}
	if err := cmp.Or(r.addExtraClaims(s), r.selectPolicies(s)); err != nil {
		return s, err
	}
	if forService {
		return s, s.CheckBesideTargets()
	}
	return s, s.CheckTargets()
}

// nameOfFile is the name of a scenario that states none.
func nameOfFile(path string) string {
	base := filepath.Base(path)
	return cmp.Or(strings.TrimSuffix(base, filepath.Ext(base)), base)
}

// complete checks what a run needs, and parses the expectations.
func (r *reader) complete(s *Scenario) (err error) {
	for _, extra := range r.policies {
		if s.Policies.Index(extra.Name) >= 0 {
			return s.Locate(conf.Under(conf.Problem(extra.Name, "has the name of a policy that was added in Go; rename one"), "policies"))
		}
		if err := cmp.Or(conf.CheckName(extra.Name), extra.Value.Validate()); err != nil {
			return fmt.Errorf("policy %q: %w", extra.Name, err)
		}
		s.Policies = append(s.Policies, extra)
	}
	switch {
	case s.Load == nil:
		return s.Locate(conf.Problem("", `has no load; add one, as in "load: {rate: 100/s}"`))
	case len(s.Policies) == 0:
		return s.Locate(conf.Problem("", `has no policies; add one, as in "policies: {no-retry: []}", or run it with --service`))
	case s.Runs*len(s.Policies) > spec.MaxPolicyRuns:
		return s.Locate(conf.Problem("policies", "%d policies of %d runs each are over the limit of %d runs; use fewer", len(s.Policies), s.Runs, spec.MaxPolicyRuns))
	}
	for _, policy := range s.Policies {
		if err := s.CheckPolicy(policy.Value); err != nil && r.selects(policy.Name) {
			located := s.Locate(conf.Under(err, "policies", policy.Name))
			if r.replacement != nil {
				return unfitError{located, fmt.Sprintf("it lacks an upstream or a class that the policy %q names", policy.Name)}
			}
			return located
		}
	}
	if r.replacement != nil && !r.setsAllExpectations() {
		return r.replacement.setExpectations(s)
	}
	s.Claims, err = spec.ParseClaims(s.Expect, s.Vocabulary())
	return cmp.Or(s.Locate(conf.Under(err, "expect")), s.CheckTune())
}

// setsAllExpectations reports whether a change replaces the whole expect block, even that of a policies file.
func (r *reader) setsAllExpectations() bool {
	return slices.ContainsFunc(r.Set, func(change string) bool { return strings.HasPrefix(change, "expect=") })
}

func (r *reader) selects(policy string) bool {
	return len(r.Only) == 0 || slicex.ContainsFold(r.Only, policy)
}

func (r *reader) selectPolicies(s *Scenario) error {
	names := s.Policies.Names()
	r.offered = append(r.offered, names...)
	s.Policies = slices.DeleteFunc(s.Policies, func(policy conf.Entry[system.Policy]) bool { return !r.selects(policy.Name) })
	if len(s.Policies) == 0 {
		return unfitError{unknownPolicy(r.Only[0], names), "it has none of the selected policies"}
	}
	return nil
}

func unknownPolicy(name string, known []string) error {
	return fmt.Errorf("--policy %q: unknown policy; %s", name, conf.Suggest(name, slices.Compact(slices.Sorted(slices.Values(known)))))
}

// checkAllUsed reports the names in the options that no scenario had.
func (r *reader) checkAllUsed(all []*Scenario) (warnings []string, err error) {
	for _, name := range r.Only {
		if !slicex.ContainsFold(r.offered, name) {
			return nil, unknownPolicy(name, r.offered)
		}
	}
	if r.replacement == nil {
		return nil, nil
	}
	return r.replacement.checkScenarioNames(all)
}

func (r *reader) serveOnly(s *Scenario) error {
	names := s.Vocabulary()
	names.Policies = append(names.Policies, OutsideClient)
	claims, err := spec.ParseClaims(s.Expect, names)
	s.Claims = slices.DeleteFunc(claims, func(claim spec.Claim) bool { return !strings.EqualFold(claim.Policy, OutsideClient) })
	err = cmp.Or(s.Locate(conf.Under(err, "expect")), r.keepServiceLayers(s))
	s.Load = nil
	return err
}

// keepServiceLayers leaves only the first selected policy, without its client. A scenario with no services keeps none.
func (r *reader) keepServiceLayers(s *Scenario) error {
	if len(s.Policies) == 0 || len(s.Services()) == 0 {
		s.Policies = nil
		if len(r.Only) > 0 {
			return fmt.Errorf("--policy %q: this chooses the layers of services, and the scenario has no policy with any; remove it", r.Only[0])
		}
		return nil
	}
	if err := r.selectPolicies(s); err != nil {
		return err
	}
	s.Policies = s.Policies[:1]
	kept := &s.Policies[0]
	if err := s.CheckPolicy(kept.Value); err != nil {
		return s.Locate(conf.Under(err, "policies", kept.Name))
	}
	kept.Value.Client = nil
	return nil
}

func (r *reader) addExtraClaims(s *Scenario) error {
	for _, extra := range r.expectations {
		for _, text := range extra.Value {
			claims, err := spec.ParseClaims(conf.Named[[]string]{{Name: extra.Name, Value: []string{text}}}, s.Vocabulary())
			if err != nil {
				return fmt.Errorf("scenario %q: the expectation %q: %w", s.Name, text, err)
			}
			s.Claims = append(s.Claims, claims...)
		}
	}
	return nil
}
