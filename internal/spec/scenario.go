// Package spec is the scenario file format: its keys, their validation, and what follows from them,
// such as the rate over time. Package scenarios reads files into it.
package spec

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/expect"
	"github.com/drover/drover/internal/recorder"
	"github.com/drover/drover/internal/replay"
	"github.com/drover/drover/internal/system"
	"github.com/drover/drover/internal/tunespec"
	"github.com/drover/drover/internal/units"
	"github.com/drover/drover/mockupstream"
	"github.com/drover/drover/policies"
)

// Limits on one scenario.
const (
	MaxDuration   = units.Duration(7 * 24 * time.Hour)
	MaxDrain      = units.Duration(24 * time.Hour)
	MaxRuns       = 10_000
	MaxPolicies   = 50
	MaxPolicyRuns = 20_000 // runs times policies
	MaxClasses    = 16
	MaxClients    = 100_000
	MaxCalls      = 1_000_000_000 // in one run
	MaxOpenCalls  = 2_000_000     // at once, if the memory holds them
	// PortableOpenCalls is that limit for work whose result must be the same on any machine.
	PortableOpenCalls = 120_000
	MaxClaims         = 1000
	MaxWindows        = 100_000 // repeats of all the faults together
)

// Scenario is a load, the upstreams that it goes to, and the policies to compare.
// Do not change it while it runs.
type Scenario struct {
	// Name is the file's name if left out.
	Name string `json:"name"`
	// Description says what the scenario shows, in lists and reports.
	Description string `json:"description,omitempty"`
	// Duration is how long calls keep falling due.
	Duration units.Duration `json:"duration,omitempty"`
	// Drain is the longest wait for open calls after that.
	Drain *units.Duration `json:"drain,omitempty"`
	// Seed decides every draw of the first run.
	Seed uint64 `json:"seed"`
	// Runs is how many seeds each policy is run with.
	Runs int `json:"runs"`
	// Engine is this file's default engine.
	Engine Engine `json:"engine,omitempty"`

	// Replay takes a real incident from a CSV file. Reading the scenario replaces it with stages and phases.
	Replay *replay.Config `json:"replay,omitempty"`
	// Load is when calls fall due, and what they ask for.
	Load *Load `json:"load,omitempty"`
	// Upstreams are the mock APIs, by name. Calls go to the only one, to primary, or else to the only one that no step calls, unless a fallback says otherwise.
	Upstreams conf.Named[mockupstream.Config] `json:"upstreams"`
	// Policies are lists of layers, outermost first, or such a list for the client and one for each service.
	Policies conf.Named[system.Policy] `json:"policies,omitempty"`
	// Expect lists, for each policy, what must hold for the run to pass.
	Expect conf.Named[[]string] `json:"expect,omitempty"`
	// SLO is the share of calls that should succeed in a month. Summaries set downtime against its error budget.
	SLO *units.Share `json:"slo,omitempty"`
	// Tune says what "drover tune" searches for.
	Tune *tunespec.Tune `json:"tune,omitempty"`

	// Claims are the expectations, parsed.
	Claims []Claim `json:"-"`

	root *conf.Node
}

// Engine names the engine that a file asks for.
type Engine string

// Choices implements conf.Chooser.
func (Engine) Choices() []string { return []string{"live", "sim", "both"} }

// Bind reads a scenario from a document, which it keeps in order to place later errors.
func Bind(root *conf.Node, s *Scenario) error {
	err := conf.Bind(root, s)
	s.root = root
	return err
}

// SetDefaults implements conf.Defaulter.
func (s *Scenario) SetDefaults() { *s = Scenario{Seed: 1, Runs: 1} }

// Validate checks what every use of a scenario needs, even serving its upstreams alone.
func (s *Scenario) Validate() error {
	switch {
	case len(s.Upstreams) == 0 && s.Load == nil && len(s.Policies) > 0:
		return conf.Problem("", `has policies but no load or upstreams; add those, or name a scenario too, as in "all --policies FILE"`)
	case len(s.Upstreams) == 0:
		return conf.Problem("", `has no upstreams; add one, as in "upstreams: {primary: {latency: 100ms}}"`)
	case len(s.Upstreams) > recorder.MaxUpstreams:
		return conf.Problem("upstreams", "lists %d; the most is %d", len(s.Upstreams), recorder.MaxUpstreams)
	case len(s.Policies) > MaxPolicies:
		return conf.Problem("policies", "lists %d; the most is %d", len(s.Policies), MaxPolicies)
	case s.Drain != nil && *s.Drain > MaxDrain:
		return conf.Between("drain", *s.Drain, 0, MaxDrain)
	case s.SLO != nil && (*s.SLO <= 0 || *s.SLO >= 1):
		return conf.Problem("slo", "must be above 0%% and below 100%%, as in 99.9%%")
	case s.Name != "" && conf.CheckName(s.Name) != nil:
		return conf.Under(conf.CheckName(s.Name), "name")
	}
	return cmp.Or(
		conf.Between("duration", s.Duration, 0, MaxDuration),
		conf.Between("runs", s.Runs, 1, MaxRuns),
		s.checkUpstreams(),
		s.resolveSteps(),
		conf.Under(s.checkLoad(), "load"),
	)
}

func (s *Scenario) checkUpstreams() error {
	var repeats int64
	for _, upstream := range s.Upstreams {
		if upstream.Value.Conflicts && s.Load != nil && s.Load.streams() {
			err := conf.Problem("conflicts", "a stream has begun before a conflict is known; remove this, or stream: true")
			return conf.Under(err, "upstreams", upstream.Name)
		}
		for i, fault := range upstream.Value.Faults {
			if fault.Every != nil {
				repeats += int64(s.Duration / *fault.Every)
			}
			if repeats > MaxWindows {
				err := conf.Problem("every", "makes the faults repeat more than %d times in %s; make it longer, or use a probability", MaxWindows, s.Duration)
				return conf.Under(err, "upstreams", upstream.Name, "faults", conf.Item(i))
			}
		}
	}
	return nil
}

// Locate gives an error from conf.Problem or conf.Under, whose keys start at the top of the file, its place there.
func (s *Scenario) Locate(err error) error { return s.root.Locate(err) }

// DefaultUpstream is where calls go unless a fallback says otherwise: the only
// upstream, the one named primary, or the only one that no step calls. It is "" if there is none.
func (s *Scenario) DefaultUpstream() string {
	if len(s.Upstreams) == 1 {
		return s.Upstreams[0].Name
	}
	if i := s.Upstreams.Index("primary"); i >= 0 {
		return s.Upstreams[i].Name
	}
	if front := slices.DeleteFunc(s.Upstreams.Names(), s.isNamedByAStep); len(front) == 1 {
		return front[0]
	}
	return ""
}

// Vocabulary returns the names that the scenario's expectations may use.
func (s *Scenario) Vocabulary() expect.Vocabulary {
	names := expect.Vocabulary{Policies: s.Policies.Names(), Upstreams: s.Upstreams.Names()}
	if s.Load != nil {
		names.Classes = s.Load.Classes.Names()
	}
	return names
}

// CheckPolicy reports a policy that needs an upstream or a class that the scenario lacks.
func (s *Scenario) CheckPolicy(policy system.Policy) error {
	vocabulary := s.Vocabulary()
	names := policies.Names{Upstreams: vocabulary.Upstreams, Classes: vocabulary.Classes}
	err := s.checkClient(policy.Client, names)
	if len(policy.Services) == 0 {
		return err
	}
	return cmp.Or(conf.Under(err, "client"), s.checkServices(policy, names))
}

func (s *Scenario) checkClient(policy policies.Policy, names policies.Names) error {
	if err := policy.CheckNames(names); err != nil {
		return err
	}
	for _, target := range policy.Targets(s.DefaultUpstream()) {
		if target.Upstream == "" {
			return conf.Problem("", `has several upstreams to choose from; name one of them "primary", or add a fallback layer`)
		}
	}
	return nil
}

// CheckTune checks the tune block against the scenario's own policies.
func (s *Scenario) CheckTune() error {
	t, names := s.Tune, s.Vocabulary()
	if t == nil {
		return nil
	}
	_, objectiveErr := t.ParseObjective(names)
	_, requirementsErr := t.ParseRequirements(names)
	err := conf.Problem("policy", "unknown policy; %s", conf.Suggest(t.Policy, names.Policies))
	// With no policy named, the flag will name one, and the ranges need only fit some policy.
	for _, policy := range s.Policies {
		if err != nil && (t.Policy == "" || strings.EqualFold(t.Policy, policy.Name)) {
			err = t.CheckVary(policy.Value)
		}
	}
	return s.Locate(conf.Under(cmp.Or(err, objectiveErr, requirementsErr), "tune"))
}
