// Package tunespec is the tune block of a scenario: the settings to vary, their ranges, and the goal.
package tunespec

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/expect"
	"github.com/drover/drover/internal/layerpath"
	"github.com/drover/drover/internal/system"
	"github.com/drover/drover/policies"
	"github.com/drover/drover/reports/metrics"
)

// Limits on one tune block.
const (
	MaxVaried       = 20
	MaxListedValues = 100
	MaxRequirements = 50
)

// Tune says what "drover tune" searches for.
type Tune struct {
	// Policy is the one to tune. Its present values are the baseline.
	Policy string `json:"policy,omitempty"`
	// Vary maps LAYER.KEY, services.NAME.LAYER.KEY or a value such as load.clients to a range such as 10ms..5s, or to a list. Left out, each layer gets sensible ranges.
	Vary Vary `json:"vary,omitempty"`
	// Minimize or Maximize names the metric to improve. The default is to minimize p99.
	Minimize string `json:"minimize,omitempty"`
	Maximize string `json:"maximize,omitempty"`
	// Require is what must hold. The default is success_rate >= 99% and herd == 0.
	Require []string `json:"require,omitempty"`
	// Guard keeps a winner from doing worse than the baseline under stresses that the scenario lacks. The default is true.
	Guard *bool `json:"guard,omitempty"`
}

// Vary is the ranges of settings, by their paths.
type Vary = conf.Named[Range]

// Validate checks what does not depend on the rest of the scenario.
func (t *Tune) Validate() error {
	switch {
	case t.Minimize != "" && t.Maximize != "":
		return conf.Problem("maximize", "cannot go with minimize; keep one, and make the other a requirement")
	case len(t.Vary) > MaxVaried:
		return conf.Problem("vary", "lists %d settings; the most is %d", len(t.Vary), MaxVaried)
	case len(t.Require) > MaxRequirements:
		return conf.Problem("require", "lists %d; the most is %d", len(t.Require), MaxRequirements)
	}
	return nil
}

// ParseObjective reads the metric to minimize or maximize. The errors of this
// method and the next two start at the block's own keys.
func (t *Tune) ParseObjective(names expect.Vocabulary) (metrics.Ref, error) {
	if t.Maximize != "" {
		ref, err := expect.ParseRef(t.Maximize, names)
		return ref, conf.Under(err, "maximize")
	}
	ref, err := expect.ParseRef(cmp.Or(t.Minimize, "p99"), names)
	return ref, conf.Under(err, "minimize")
}

// ParseRequirements reads the requirements, or gives the default ones.
func (t *Tune) ParseRequirements(names expect.Vocabulary) (requirements []expect.Expectation, err error) {
	texts := t.Require
	if texts == nil {
		texts = []string{"success_rate >= 99%", "herd == 0"}
	}
	requirements = make([]expect.Expectation, len(texts))
	for i, text := range texts {
		if requirements[i], err = expect.Parse(text, names); err != nil {
			return nil, conf.Under(err, "require", conf.Item(i))
		}
	}
	return requirements, nil
}

// CheckVary reports a path that names no setting of the policy, a listed value
// that the setting cannot take, and a range of which it takes neither end.
func (t *Tune) CheckVary(policy system.Policy) error {
	for i, varied := range t.Vary {
		same := func(other conf.Entry[Range]) bool {
			return layerpath.Canonical(other.Name) == layerpath.Canonical(varied.Name)
		}
		if first := slices.IndexFunc(t.Vary, same); first < i {
			return conf.Under(conf.Problem(varied.Name, "is the same setting as %s; keep one", t.Vary[first].Name), "vary")
		}
		if IsScenarioValue(varied.Name) {
			continue // only a scenario can check it
		}
		var refusals []error
		for _, value := range varied.Value.Values {
			if err := t.Accepts(policy, varied.Name, value); err != nil {
				refusals = append(refusals, err)
			}
		}
		if len(refusals) > 1 || len(refusals) == 1 && varied.Value.Span == nil {
			return conf.Under(refusals[0], "vary", varied.Name)
		}
	}
	return nil
}

// Accepts returns nil if the policy can take a value: alone, or beside the first
// or last values of other varied settings, as a breaker's window needs a failure_rate.
func (t *Tune) Accepts(policy system.Policy, path, value string) error {
	own := SettingOf(path, value)
	_, err := policy.With("", own)
	if err == nil {
		return nil
	}
	var firsts, lasts []policies.Setting
	for _, other := range t.Vary {
		if values := other.Value.Values; other.Name != path && !IsScenarioValue(other.Name) {
			firsts, lasts = append(firsts, SettingOf(other.Name, values[0])), append(lasts, SettingOf(other.Name, values[len(values)-1]))
		}
	}
	for _, others := range append(slices.Collect(slices.Chunk(slices.Concat(firsts, lasts), 1)), firsts, lasts) {
		if _, err := policy.With("", append(others, own)...); err == nil {
			return nil
		}
	}
	// The place that the error names is in a copy of the policy, not in the user's file.
	if placed, ok := errors.AsType[*conf.Error](err); ok {
		if placed.Value == value && !errors.Is(err, conf.ErrUnknownKey) {
			return fmt.Errorf("%q: %s", value, placed.Message)
		}
		return errors.New(placed.Message)
	}
	return err
}

// SettingOf returns the change that gives path one of a [Range]'s values.
func SettingOf(path, value string) policies.Setting {
	if !json.Valid([]byte(value)) {
		value = strconv.Quote(value)
	}
	return policies.Setting{Path: path, Value: value}
}

// IsScenarioValue reports whether a path names a value of the scenario, such as load.clients, and not a setting of the policy.
func IsScenarioValue(path string) bool {
	first, _, _ := strings.Cut(conf.Fold(path), ".")
	return first == "load" || first == "upstreams"
}
