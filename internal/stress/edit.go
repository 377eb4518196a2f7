package stress

import (
	"slices"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/spec"
	"github.com/drover/drover/internal/units"
	"github.com/drover/drover/mockupstream"
	"github.com/drover/drover/scenarios"
)

// edit collects the --set changes that give the parts of a scenario other values. It removes no key.
type edit struct {
	scenario *scenarios.Scenario
	changes  []string
}

// newEdit takes any replay out, since --set cannot change the keys that a replay supplies.
func newEdit(s *scenarios.Scenario, duration units.Duration) *edit {
	e := &edit{scenario: s}
	if s.ReplayFile != "" {
		e.changes = append(e.changes, withoutReplay(s)...)
	}
	e.setKeys("", encode(map[string]units.Duration{"duration": s.Duration}), encode(map[string]units.Duration{"duration": duration}), "duration")
	return e
}

// withoutReplay takes a replay out. The requests of a trace keep their mean sizes.
func withoutReplay(s *scenarios.Scenario) []string {
	changes := []string{"replay=null"}
	if s.Trace != nil && s.Trace.HasPrompts {
		changes = append(changes, "load.request.prompt_tokens="+Value(s.Load.Request.PromptTokens))
	}
	if s.Trace != nil && s.Trace.HasOutputs {
		changes = append(changes, "load.request.output_tokens="+Value(s.Load.Request.OutputTokens))
	}
	return changes
}

// setKeys changes the keys that differ. Without its replay a scenario needs the others again too.
func (e *edit) setKeys(prefix string, old, next *conf.Node, keys ...string) {
	for _, key := range keys {
		before, after := old.Child(key), next.Child(key)
		if after != nil && (before == nil || oneLine(before) != oneLine(after) || e.scenario.ReplayFile != "") {
			e.changes = append(e.changes, prefix+key+"="+oneLine(after))
		}
	}
}

func (e *edit) setLoad(load spec.Load) {
	old := *e.scenario.Load
	old.Targets, load.Targets = nil, nil // they may be long, and never change
	e.setKeys("load.", encode(old), encode(load), "rate", "arrival", "clients", "stages", "background", "bursts", "calls")
}

func (e *edit) setUpstream(name string, next mockupstream.Config) {
	old, prefix := e.scenario.Upstreams.Find(name), "upstreams."+name+"."
	e.setKeys(prefix, encode(old), encode(next), "replicas", "rate_limit", "quota", "faults", "phases")
	e.setKeys(prefix+"capacity.", encode(old.Capacity), encode(next.Capacity), "workers", "queue", "slowdown", "stages")
}

// mapped returns a copy of a list with each item changed.
func mapped[Item any](items []Item, change func(*Item)) []Item {
	items = slices.Clone(items)
	for i := range items {
		change(&items[i])
	}
	return items
}
