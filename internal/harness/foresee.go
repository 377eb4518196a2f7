package harness

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/drover/drover/internal/memory"
	"github.com/drover/drover/internal/stress"
	"github.com/drover/drover/internal/system"
	"github.com/drover/drover/loadgen"
	"github.com/drover/drover/loadgen/sim"
	"github.com/drover/drover/policies"
	"github.com/drover/drover/reports/metrics"
	"github.com/drover/drover/scenarios"
)

const (
	sampleCalls = 1000
	// sampleSteps for each call is far more than a policy takes whose calls come to an end.
	sampleSteps = 400
	// A sample with fewer calls open than this says too little about the whole load.
	fewestOpen = 50
)

// Foresee warns if a policy's simulated run would not fit in so much memory, or would take very long. It
// finds out by simulating a small share of the load on as small a share of the capacity. It is empty if all looks well.
func Foresee(ctx context.Context, s *scenarios.Scenario, policy system.Policy, limit memory.Bytes) string {
	attempts, _ := s.MostAttempts(policy)
	endless := attempts == policies.Unbounded && s.Review(policy).Wait >= policies.Forever && s.Drain == nil
	divisor := max(1, int(s.ExpectedCalls()/sampleCalls))
	if divisor == 1 && !endless {
		return ""
	}
	sample, err := stress.Thin(s, divisor)
	if err != nil {
		return "" // some limits cannot be divided so far
	}
	job := loadgen.Job{Scenario: sample, Policy: thinBulkheads(policy, divisor, s.Load.Clients, sample.Load.Clients), Seed: s.Seed, Plan: sample.Plan(), MaxSteps: sampleSteps * uint64(max(sampleCalls/10, sample.ExpectedCalls()))}
	result, err := sim.Run(ctx, job)
	if endless && errors.Is(err, sim.ErrTooManySteps) {
		return "its calls make hundreds of attempts each here, and may go on for 24 simulated hours after the load, so the run will be slow; " +
			"limit the retries, add a timeout around them, or set drain"
	}
	if err != nil {
		return ""
	}
	figures, needed := result.Summary.Metrics, result.Memory*memory.Bytes(divisor)
	if max(figures[metrics.PeakOpenCalls], figures[metrics.PeakInflight]) < fewestOpen || needed < memory.Target(limit) {
		return ""
	}
	job.Scenario = s
	remedy := sim.FewerOpenCalls(&job)
	if figures[metrics.PeakInflight] > 10*figures[metrics.PeakOpenCalls] {
		remedy = "give capacity a queue limit or drop_abandoned"
	}
	return fmt.Sprintf("simulating it may take some %s for what is open at once, and drover may use %s here; %s", needed, limit, remedy)
}

// thinBulkheads gives a sample of the load, made by some of the clients, as small a share of what the client's bulkheads hold.
func thinBulkheads(policy system.Policy, divisor, clients, inSample int) system.Policy {
	layers := policy.Client.Expand()
	var settings []policies.Setting
	for node := range layers.Walk() {
		bulkhead, ok := node.Layer.(*policies.Bulkhead)
		if !ok {
			continue
		}
		share := 1 / float64(divisor)
		if !bulkhead.Shared {
			share *= float64(clients) / float64(inSample)
		}
		thin := func(key string, n int) {
			settings = append(settings, policies.Setting{Path: node.Path + "." + key, Value: fmt.Sprintf("%.0f", math.Ceil(float64(n)*share))})
		}
		thin("max_concurrent", bulkhead.MaxConcurrent)
		if bulkhead.Queue != nil {
			thin("queue", *bulkhead.Queue)
		}
	}
	// Some layers of another program's configuration cannot be changed by path. The warning then errs on the safe side.
	if thinned, err := layers.With("", settings...); err == nil {
		policy.Client = thinned
	}
	return policy
}
