package runner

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
	"github.com/drover/drover/internal/spec"
	"github.com/drover/drover/mockupstream"
	"github.com/drover/drover/policies"
	"github.com/drover/drover/reports"
	"github.com/drover/drover/reports/metrics"
	"github.com/drover/drover/scenarios"
)

// Describe returns all of a scenario's results that is known before it runs.
func Describe(scenario *scenarios.Scenario, engine string) (reports.Scenario, error) {
	resolved, err := json.Marshal(scenario)
	if err != nil {
		return reports.Scenario{}, fmt.Errorf("scenario %q cannot be saved: %w", scenario.Name, err)
	}
	expanded := map[string]json.RawMessage{}
	for _, policy := range scenario.Policies {
		written, _ := json.Marshal(policy.Value) // the whole scenario has just been marshalled
		layers, _ := json.Marshal(policy.Value.Expand())
		if len(policy.Value) > 0 && !slices.Equal(written, layers) {
			expanded[policy.Name] = layers
		}
	}
	return reports.Scenario{
		Name: scenario.Name, Description: scenario.Description, Engine: engine, Seed: scenario.Seed, Runs: scenario.Runs,
		Valid: true, Policies: []reports.Policy{}, Stage: stageOf(scenario), Resolved: resolved, Expanded: expanded, Fingerprint: fingerprint(scenario),
	}, nil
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
	return digest(text)
}

func byName[T any](entries conf.Named[T]) conf.Named[T] {
	return slices.SortedFunc(slices.Values(entries), func(a, b conf.Entry[T]) int { return cmp.Compare(a.Name, b.Name) })
}

func stageOf(scenario *scenarios.Scenario) reports.Stage {
	stage := reports.Stage{Duration: scenario.Duration.Seconds(), Classes: scenario.Vocabulary().Classes}
	for _, upstream := range scenario.Upstreams {
		stage.Upstreams = append(stage.Upstreams, reports.Upstream{Name: upstream.Name, Capacity: capacityOf(scenario, &upstream.Value)})
		for _, fault := range upstream.Value.Faults {
			windows := scenario.Windows(&fault)
			for _, window := range windows[:min(len(windows), reports.MaxFaultWindows-len(stage.Windows))] {
				stage.Windows = append(stage.Windows, drawnWindow(upstream.Name, fault.Label(), window.From, window.Until))
			}
		}
		incidents := scenario.Incidents(&upstream.Value)
		for _, incident := range incidents[:min(len(incidents), reports.MaxFaultWindows-len(stage.Windows))] {
			stage.Windows = append(stage.Windows, drawnWindow(upstream.Name, incident.Label(), incident.From, incident.Until))
		}
	}
	if scenario.Load != nil {
		for _, burst := range scenario.Load.Bursts {
			at := burst.At.Seconds()
			stage.Windows = append(stage.Windows, reports.Window{Label: fmt.Sprintf("%d calls", burst.Calls), From: at, Until: metrics.Value(at)})
		}
	}
	return stage
}

func drawnWindow(upstream, label string, from, until time.Duration) reports.Window {
	window := reports.Window{Upstream: upstream, Label: label, From: from.Seconds(), Until: metrics.NoData()}
	if until < policies.Forever {
		window.Until = metrics.Value(until.Seconds())
	}
	return window
}

// capacityOf is the rate at which an upstream's workers, all busy, finish attempts, or its rate limit if that is lower.
func capacityOf(scenario *scenarios.Scenario, upstream *mockupstream.Config) []reports.Level {
	limit := math.Inf(1)
	if upstream.RateLimit != nil && !upstream.RateLimit.Rate.IsZero() {
		limit = upstream.RateLimit.Rate.PerSecond()
	}
	service := upstream.Latency.Mean() + scenario.StreamedChunks()*upstream.TokenDelay.Mean()
	level := func(from float64, workers *int) reports.Level {
		rate := limit
		if workers != nil {
			busy := float64(*workers)
			rate = min(rate, busy*float64(time.Second)/(service+busy*float64(upstream.Capacity.Slowdown)))
		}
		if math.IsInf(rate, 1) {
			rate = math.NaN()
		}
		return reports.Level{From: from, Rate: metrics.Value(rate)}
	}
	levels := []reports.Level{level(0, upstream.Capacity.Workers)}
	for _, stage := range upstream.Capacity.Stages {
		levels = append(levels, level(stage.At.Seconds(), &stage.Workers))
	}
	// With phases of latency, one mean would draw a line that is not true.
	changing := slices.ContainsFunc(upstream.Phases, func(phase mockupstream.Phase) bool { return phase.Latency != nil })
	if changing || !slices.ContainsFunc(levels, func(l reports.Level) bool { return l.Rate.Known() }) {
		return nil
	}
	return levels
}
