package scenarios

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/policies"
)

// Options change scenarios as they are read. The zero value changes nothing.
type Options struct {
	// PoliciesFile replaces each scenario's policies and expectations with that file's.
	PoliciesFile string
	// Only keeps the policies of these names. The claims about the others stay, to be listed as skipped.
	Only []string
	// Set holds PATH=VALUE changes: POLICY.LAYER.KEY, or a scenario key such as load.rate.
	Set  []string
	Seed *uint64
	Runs *int
	// Extra policies, made in Go, are added after the scenario's own. Its expectations may name them.
	Extra conf.Named[policies.Policy]
	// ExtraExpect holds expectations, by policy, that are judged besides the scenario's own.
	ExtraExpect conf.Named[[]string]
	// Serving is for serving the upstreams alone to an outside client, which needs no load or
	// policies. Of the expectations it keeps those about the policy named [OutsideClient].
	Serving bool
}

// OutsideClient is the name, as a policy, of the program that a served mock is used by.
const OutsideClient = "client"

// unfitError is a scenario that is sound, but that the options cannot be applied to.
type unfitError struct {
	error
	reason string
}

type reader struct {
	Options
	replacement *PolicyFile // nil without a PoliciesFile
	offered     []string    // the policies of every scenario read
}

func newReader(options Options) (r *reader, err error) {
	r = &reader{Options: options}
	if options.Runs != nil {
		if err := conf.Between("--runs", *options.Runs, 1, MaxRuns); err != nil {
			return nil, err
		}
	}
	if options.PoliciesFile != "" {
		r.replacement, err = readPolicyFile(options.PoliciesFile)
	}
	return r, err
}

// read returns the scenario too if the error is an unfitError.
func (r *reader) read(d document) (*Scenario, error) {
	if d.root.Kind == conf.Null {
		return nil, d.root.Errorf(`is empty; "drover init" writes a scenario to start from`)
	}
	if r.replacement != nil {
		d.root.Remove("expect")
		if err := d.root.Put([]string{"policies"}, r.replacement.root.Child("policies").Clone()); err != nil {
			return nil, err
		}
	}
	if err := applySettings(d.root, r.Set); err != nil {
		return nil, err
	}
	if r.replacement != nil && d.root.Child("expect") != nil {
		return nil, d.root.Child("expect").Errorf("is taken from %s; change it there", r.PoliciesFile)
	}
	replayed, err := expandReplay(d)
	if err != nil {
		return nil, err
	}
	s := &Scenario{}
	if err := conf.Bind(d.root, s); err != nil {
		return nil, err
	}
	base := filepath.Base(d.root.Source)
	s.root, s.File, s.ReplayFile, s.Found = d.root, d.file, replayed, d.found
	s.Name = cmp.Or(s.Name, strings.TrimSuffix(base, filepath.Ext(base)), base)
	s.Seed, s.Runs = *cmp.Or(r.Seed, &s.Seed), *cmp.Or(r.Runs, &s.Runs)
	if r.Serving {
		return s, s.serveOnly()
	}
	if err := r.complete(s); err != nil {
		return s, err
	}
	if err := cmp.Or(r.addExtraClaims(s), r.selectPolicies(s)); err != nil {
		return s, err
	}
	return s, cmp.Or(s.checkBesideTargets(), s.checkTargets())
}

// complete checks what a run needs, and parses the expectations.
func (r *reader) complete(s *Scenario) (err error) {
	for _, extra := range r.Extra {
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
		return s.Locate(conf.Problem("", `has no policies; add one, as in "policies: {no-retry: []}"`))
	case s.Runs*len(s.Policies) > MaxPolicyRuns:
		return s.Locate(conf.Problem("policies", "%d policies of %d runs each are over the limit of %d runs; use fewer", len(s.Policies), s.Runs, MaxPolicyRuns))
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
	if r.replacement != nil {
		return r.replacement.setExpectations(s)
	}
	s.Claims, err = parseClaims(s.Expect, s.Vocabulary())
	return cmp.Or(s.Locate(conf.Under(err, "expect")), s.checkTune())
}

func (r *reader) selects(policy string) bool {
	return len(r.Only) == 0 || slices.ContainsFunc(r.Only, func(name string) bool { return strings.EqualFold(name, policy) })
}

func (r *reader) selectPolicies(s *Scenario) error {
	names := s.Policies.Names()
	r.offered = append(r.offered, names...)
	s.Policies = slices.DeleteFunc(s.Policies, func(policy conf.Entry[policies.Policy]) bool { return !r.selects(policy.Name) })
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
		if !slices.ContainsFunc(r.offered, func(offered string) bool { return strings.EqualFold(name, offered) }) {
			return nil, unknownPolicy(name, r.offered)
		}
	}
	if r.replacement == nil {
		return nil, nil
	}
	return r.replacement.checkScenarioNames(all)
}

func (s *Scenario) serveOnly() error {
	names := s.Vocabulary()
	names.Policies = append(names.Policies, OutsideClient)
	claims, err := parseClaims(s.Expect, names)
	s.Claims = slices.DeleteFunc(claims, func(claim Claim) bool { return !strings.EqualFold(claim.Policy, OutsideClient) })
	s.Load, s.Policies = nil, nil
	return s.Locate(conf.Under(err, "expect"))
}
