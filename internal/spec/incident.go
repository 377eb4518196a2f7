package spec

import (
	"cmp"
	"time"

	"github.com/drover/drover/mockupstream"
	"github.com/drover/drover/policies"
)

// What makes a phase an incident. These are the margins by which recovery is judged.
const (
	incidentErrors   = 0.05
	incidentSlowdown = 2
)

// Incident is a span in which an upstream's phases are markedly worse than at the start.
type Incident struct {
	From, Until   time.Duration // Until is policies.Forever if it never ends
	Failing, Slow bool
}

// Label names the incident in a few words.
func (i Incident) Label() string {
	switch {
	case i.Failing && i.Slow:
		return "errors and slowness"
	case i.Failing:
		return "errors"
	}
	return "slowness"
}

// Incidents lists when, while the load lasts, an upstream's phases have over 5
// points more errors than at time 0, or over twice the mean latency.
func (s *Scenario) Incidents(upstream *mockupstream.Config) []Incident {
	var usual mockupstream.Phase
	if len(upstream.Phases) > 0 && upstream.Phases[0].At == 0 {
		usual = upstream.Phases[0]
	}
	latency := func(phase mockupstream.Phase) float64 { return cmp.Or(phase.Latency, &upstream.Latency).Mean() }
	var incidents []Incident
	var open *Incident
	for _, phase := range upstream.Phases {
		if phase.At.Std() >= s.LoadEnd() {
			break
		}
		const rounding = 1e-12
		failing, slow := phase.Errors-usual.Errors > incidentErrors+rounding, latency(phase) > incidentSlowdown*latency(usual)
		switch {
		case failing || slow:
			if open == nil {
				incidents = append(incidents, Incident{From: phase.At.Std(), Until: policies.Forever})
				open = &incidents[len(incidents)-1]
			}
			open.Failing, open.Slow = open.Failing || failing, open.Slow || slow
		case open != nil:
			open.Until, open = phase.At.Std(), nil
		}
	}
	return incidents
}
