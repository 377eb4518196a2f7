package harness

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/config/imported"
	"github.com/drover/drover/internal/spec"
	"github.com/drover/drover/internal/system"
	"github.com/drover/drover/mockupstream"
	"github.com/drover/drover/policies"
	"github.com/drover/drover/reports/document"
	"github.com/drover/drover/reports/metrics"
	"github.com/drover/drover/scenarios"
)

// Describe returns all of a scenario's results that is known before it runs.
func Describe(scenario *scenarios.Scenario, engine string) (document.Scenario, error) {
	resolved, err := json.Marshal(scenario)
	if err != nil {
		return document.Scenario{}, fmt.Errorf("scenario %q cannot be saved: %w", scenario.Name, err)
	}
	expanded := map[string]json.RawMessage{}
	for _, policy := range scenario.Policies {
		written, _ := json.Marshal(policy.Value) // the whole scenario has just been marshalled
		layers, _ := json.Marshal(policy.Value.Filled())
		if !slices.Equal(written, layers) {
			expanded[policy.Name] = layers
		}
	}
	return document.Scenario{
		Name: scenario.Name, Description: scenario.Description, Engine: engine, Seed: scenario.Seed, Runs: scenario.Runs,
		Valid: true, Policies: []document.Policy{}, Stage: stageOf(scenario), Resolved: resolved, Expanded: expanded,
		Sources: Sources(scenario.Policies), Fingerprint: fingerprint(scenario), Cause: scenario.ReplayCause(),
	}, nil
}

// Sources says, for each policy that was read from another program's configuration, what its figures rest on.
func Sources(all conf.Named[system.Policy]) (sources []document.Source) {
	for _, policy := range all {
		for _, layer := range imported.InSystem(policy.Value) {
			sources = append(sources, document.Source{Policy: policy.Name, Notes: layer.Notes()})
		}
	}
	return sources
}

func digest(parts ...[]byte) string {
	sum := sha256.Sum256(slices.Concat(parts...))
	return hex.EncodeToString(sum[:8])
}

func fingerprint(scenario *scenarios.Scenario) string {
	faced := spec.Scenario{Duration: scenario.Duration, Drain: scenario.Drain, Upstreams: byName(scenario.Upstreams)}
	if scenario.Load != nil {
		faced.Load = new(*scenario.Load)
		faced.Load.Classes = byName(faced.Load.Classes)
	}
	text, _ := json.Marshal(faced) // the whole scenario has just been marshalled
	return digest(text, []byte(scenario.Trace.Digest()))
}

func byName[T any](entries conf.Named[T]) conf.Named[T] {
	return slices.SortedFunc(slices.Values(entries), func(a, b conf.Entry[T]) int { return cmp.Compare(a.Name, b.Name) })
}

func stageOf(scenario *scenarios.Scenario) document.Stage {
	stage := document.Stage{Duration: scenario.Duration.Seconds(), Classes: scenario.Vocabulary().Classes}
	for i := range scenario.Upstreams {
		upstream := &scenario.Upstreams[i]
		stage.Upstreams = append(stage.Upstreams, describeUpstream(scenario, upstream.Name, &upstream.Value))
		for _, fault := range upstream.Value.Faults {
			for _, window := range scenario.Windows(&fault) {
				addWindow(&stage, upstream.Name, fault.Label(), window.From, window.Until)
			}
		}
		for _, loss := range scenario.CapacityLosses(&upstream.Value) {
			addWindow(&stage, upstream.Name, "lost capacity", loss.From, loss.Until)
		}
		for _, incident := range scenario.Incidents(&upstream.Value) {
			addWindow(&stage, upstream.Name, incident.Label(), incident.From, incident.Until)
		}
	}
	if start := scenario.ReplayStart(); !start.IsZero() {
		stage.Start = start.Format(document.StartLayout)
	}
	if scenario.SLO != nil {
		stage.SLO = float64(*scenario.SLO)
	}
	if scenario.Load != nil {
		for _, burst := range scenario.Load.Bursts {
			at := burst.At.Seconds()
			stage.Windows = append(stage.Windows, document.Window{Label: fmt.Sprintf("%d calls", burst.Calls), From: at, Until: metrics.Value(at)})
		}
	}
	return stage
}

// addWindow adds a timed fault, unless the stage has as many as results keep.
func addWindow(stage *document.Stage, upstream, label string, from, until time.Duration) {
	if len(stage.Windows) >= document.MaxFaultWindows {
		return
	}
	window := document.Window{Upstream: upstream, Label: label, From: from.Seconds(), Until: metrics.NoData()}
	if until < policies.Forever {
		window.Until = metrics.Value(until.Seconds())
	}
	stage.Windows = append(stage.Windows, window)
}

func describeUpstream(scenario *scenarios.Scenario, name string, config *mockupstream.Config) document.Upstream {
	upstream := document.Upstream{Name: name}
	if rate, burst := scenario.RequestLimit(config); burst > 0 {
		upstream.RateLimit = &document.RateLimit{Rate: rate, Burst: burst}
	}
	levels := scenario.Capacity(config)
	if len(levels) == 1 && math.IsInf(levels[0].Rate, 1) {
		overloaded := slices.ContainsFunc(config.Phases, func(phase mockupstream.Phase) bool { return !phase.Goodput.IsZero() })
		upstream.Unlimited = !config.IsProxy() && config.Capacity.Workers == nil && config.RateLimit == nil && len(config.Steps) == 0 && !overloaded
		return upstream
	}
	if len(levels) > document.MaxFaultWindows {
		return upstream
	}
	for _, level := range levels {
		rate := metrics.Value(level.Rate)
		if math.IsInf(level.Rate, 1) {
			rate = metrics.NoData()
		}
		upstream.Capacity = append(upstream.Capacity, document.Level{From: level.From.Seconds(), Rate: rate})
	}
	return upstream
}
