package spec

import (
	"cmp"
	"math"
	"slices"
	"sort"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/drover/drover/internal/draw"
	"github.com/drover/drover/mockupstream"
)

// timeSamples is how many response times stand for an upstream's distribution.
const timeSamples = 256

// stepTimer estimates how long steps take when nothing fails or queues. A parallel step
// lasts as long as its slowest request, which no mean can tell, so it works on samples.
type stepTimer struct {
	scenario  *Scenario
	at        time.Duration        // picks the phases
	responses map[string][]float64 // in nanoseconds and sorted, by upstream
}

// meanStepsTime is how long, in nanoseconds, an attempt at a service holds its worker for its steps.
func (s *Scenario) meanStepsTime(service *mockupstream.Config, at time.Duration) float64 {
	if len(service.Steps) == 0 {
		return 0
	}
	timer := stepTimer{scenario: s, at: at, responses: map[string][]float64{}}
	return stat.Mean(timer.steps(service, draw.Seed(0)), nil)
}

// steps returns samples of the time that a service's steps take.
func (t *stepTimer) steps(service *mockupstream.Config, key draw.Key) []float64 {
	total := make([]float64, timeSamples)
	for i, step := range service.Steps {
		for sample := range total {
			key := key.With(uint64(i)).With(uint64(sample))
			if step.Parallel == nil {
				total[sample] += t.inTurn(&step, key)
			}
			var slowest float64
			for j := range step.Parallel {
				slowest = max(slowest, t.slowest(&step.Parallel[j], key.With(uint64(j))))
			}
			total[sample] += slowest
		}
	}
	return total
}

// inTurn scales one response's distance from the mean, as a sum of independent ones would.
func (t *stepTimer) inTurn(step *mockupstream.Step, key draw.Key) float64 {
	responses, times := t.response(step.Upstream), float64(step.DrawTimes(key.With(0)))
	mean := stat.Mean(responses, nil)
	return max(0, times*mean+math.Sqrt(times)*(quantile(responses, key.With(1).Uniform())-mean))
}

// slowest uses the fact that the greatest of n uniform draws is distributed as the nth root of one.
func (t *stepTimer) slowest(step *mockupstream.Step, key draw.Key) float64 {
	times := step.DrawTimes(key.With(0))
	if times == 0 {
		return 0
	}
	return quantile(t.response(step.Upstream), math.Pow(key.With(1).Uniform(), 1/float64(times)))
}

func quantile(sorted []float64, rank float64) float64 {
	return sorted[min(int(rank*float64(len(sorted))), len(sorted)-1)]
}

func (t *stepTimer) response(name string) []float64 {
	if t.responses[name] != nil {
		return t.responses[name]
	}
	config, key := t.scenario.Upstreams.Find(name), draw.Seed(0).Named(name)
	latency := &config.Latency
	if started := sort.Search(len(config.Phases), func(i int) bool { return config.Phases[i].At.Std() > t.at }); started > 0 {
		latency = cmp.Or(config.Phases[started-1].Latency, latency)
	}
	own := make([]float64, timeSamples)
	for i := range own {
		own[i] = float64(latency.Sample(key.Named("latency").With(uint64(i))))
	}
	// So few samples would miss the mean by some percent, and the mean is known.
	scale := latency.Mean() / max(1, stat.Mean(own, nil))
	rest := 2*config.Network.Mean() + float64(config.Capacity.Slowdown) + t.scenario.meanTokenTime(config)
	samples := t.steps(config, key)
	for i := range samples {
		samples[i] += own[i]*scale + rest
	}
	slices.Sort(samples)
	t.responses[name] = samples
	return samples
}

// phasesBelow lists when the latency changes at the upstreams that a service's steps lead to.
func (s *Scenario) phasesBelow(service *mockupstream.Config, seen map[string]bool) (times []time.Duration) {
	for _, step := range service.EachStep() {
		if seen[step.Upstream] {
			continue
		}
		seen[step.Upstream] = true
		callee := s.Upstreams.Find(step.Upstream)
		for _, phase := range callee.Phases {
			times = append(times, phase.At.Std())
		}
		times = append(times, s.phasesBelow(callee, seen)...)
	}
	return times
}
