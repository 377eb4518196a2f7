package harness

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/drover/drover/internal/system"
	"github.com/drover/drover/loadgen"
	"github.com/drover/drover/loadgen/live"
	"github.com/drover/drover/loadgen/sim"
	"github.com/drover/drover/reports/metrics"
	"github.com/drover/drover/scenarios"
)

// need is what a live run of one policy is expected to take.
type need struct {
	length    time.Duration
	work      float64 // requests a second, with streamed chunks counted in
	held      int     // connections that are certain to be in use at once
	burst     int     // and those that may be, as in a burst
	openCalls int
}

const (
	forecastTime   = 250 * time.Millisecond
	chunksInAnswer = 3 // streamed chunks that cost as much as one request
	maxWarm        = 2000
	socketsForRun  = 4 // a listener or two, and two timers
)

// sockets counts both ends of every connection, since the upstream is in this process.
func (n need) sockets() int { return 2*max(n.held, n.burst) + socketsForRun }

func (n need) warm(sockets int) int { return max(0, min(max(n.held, n.burst), maxWarm, sockets/4)) }

// forecast asks the simulator what each policy will need. Where it cannot say
// quickly, as for a gateway or a service, the load and a few retries stand in.
func forecast(ctx context.Context, e *entry) []need {
	s := e.scenario
	needs := make([]need, len(s.Policies))
	for i, policy := range s.Policies {
		const guessedAmplification = 3
		n := &needs[i]
		*n = need{length: cmp.Or(s.Duration.Std(), time.Minute), burst: s.Load.LargestBurst(), work: s.PeakRate() * guessedAmplification}
		if e.Service == "" {
			n.simulate(ctx, s, policy.Value)
		}
		n.work *= 1 + s.StreamedChunks()/chunksInAnswer
	}
	return needs
}

func (n *need) simulate(ctx context.Context, s *scenarios.Scenario, policy system.Policy) {
	ctx, cancel := context.WithTimeout(ctx, forecastTime)
	defer cancel()
	job := loadgen.Job{Scenario: s, Policy: policy, Seed: s.Seed, Plan: s.Plan(), LongestDrain: live.LongestDrain}
	result, err := sim.Run(ctx, job)
	if err != nil || !result.Summary.Metrics[metrics.Elapsed].Known() {
		return
	}
	figures := result.Summary.Metrics
	n.openCalls, n.held = int(figures[metrics.PeakOpenCalls]), int(figures[metrics.PeakInflight])
	// Abandoned attempts are in flight too, whether served or kept waiting for an error, but hold no connection.
	if figures[metrics.Wasted]+figures.Get(metrics.Answers.Of("timeout"))+figures.Get(metrics.Answers.Of("cancelled")) > 0 {
		n.held, n.burst = 0, max(n.burst, min(n.held, n.openCalls))
	}
	if !result.Partial {
		n.length = time.Duration(float64(figures[metrics.Elapsed]) * float64(time.Second))
		n.work = max(s.PeakRate()*float64(figures[metrics.Amplification]), float64(figures[metrics.Attempts]/max(1, figures[metrics.Elapsed])))
	}
}

// checkFit says why a run is certain to be invalid, and warns if it may be.
func checkFit(e *entry, needs []need, sockets int) (problems []string) {
	const remedy = "raise the limit on open files (ulimit -n), lower the load, or use --engine sim"
	var most int
	for i, n := range needs {
		most = max(most, n.sockets())
		name, certain := e.scenario.Policies[i].Name, need{held: n.held}.sockets()
		switch {
		case certain > sockets:
			return []string{fmt.Sprintf("%s needs %d sockets at once, and this process may open only %d more; %s", name, certain, max(0, sockets), remedy)}
		case n.openCalls > live.MaxOpenCalls:
			return []string{fmt.Sprintf("%s would have %d calls open at once, and the live engine holds %d; lower the load, or use --engine sim",
				name, n.openCalls, live.MaxOpenCalls)}
		}
	}
	if most > sockets && e.options.Progress != nil {
		e.options.Progress.Warn(fmt.Sprintf("%s may need %d sockets at once, and this process may open only %d more; if they run out, %s",
			e.Name, most, sockets, remedy))
	}
	return nil
}
