package sim_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/drover/drover/internal/scenariotest"
	"github.com/drover/drover/reports/metrics"
)

func meanOf(histogram metrics.Histogram) float64 {
	var sum float64
	for i, value := range histogram.Values {
		sum += value * float64(histogram.Counts[i])
	}
	return sum / float64(histogram.Total())
}

// By Burke's theorem each queue of a row gets Poisson arrivals, and a call's times in them are independent
// and exponential, with the rate of service less that of arrival. Here those rates are 100, 50 and 150 a second.
func TestMM1QueuesInARow(t *testing.T) {
	summary := summaryOf(t, scenariotest.Job(t, `
duration: 1000s
load: {rate: 100/s}
upstreams:
  primary: {steps: [a, b, c]}
  a: {latency: {mean: 5ms}, capacity: {workers: 1}}
  b: {latency: {mean: 6666667ns}, capacity: {workers: 1}}
  c: {latency: {mean: 4ms}, capacity: {workers: 1}}
policies: {p: []}`))
	rates := []float64{100, 50, 150}
	for i, rate := range rates {
		latency := summary.System.Hops[i+1].Latency
		assert.InEpsilon(t, 1/rate, meanOf(latency), 0.04)
		assert.InEpsilon(t, math.Log(10)/rate, float64(latency.Percentile(0.9)), 0.05)
	}
	whole := summary.Latencies().OK
	assert.InEpsilon(t, 1.0/100+1.0/50+1.0/150, meanOf(whole), 0.03)
	for _, rank := range []float64{0.1, 0.5, 0.9} {
		var slower float64 // the tail of a sum of exponentials with different rates
		for i, rate := range rates {
			term := math.Exp(-rate * float64(whole.Percentile(rank)))
			for j, other := range rates {
				if j != i {
					term *= other / (other - rate)
				}
			}
			slower += term
		}
		assert.InDelta(t, 1-rank, slower, 0.015)
	}
}

// Random routing makes each replica an M/M/1 queue. With the shorter of two, the share of many
// replicas that hold i attempts or more is load^(2^i-1), and Little's law gives the mean time.
func TestRandomAgainstTwoChoicesOverMM1Replicas(t *testing.T) {
	const load, serviceTime = 0.8, 0.1
	var held float64
	for i := 1.0; i < 10; i++ {
		held += math.Pow(load, math.Exp2(i)-1)
	}
	for policy, want := range map[string]float64{
		"[]":                                serviceTime / (1 - load),
		"[balance: {strategy: random}]":     serviceTime / (1 - load),
		"[balance: {strategy: least_busy}]": serviceTime * held / load,
	} {
		summary := summaryOf(t, scenariotest.Job(t, `
duration: 250s
load: {rate: 800/s}
upstreams: {primary: {replicas: 100, latency: {mean: 100ms}, capacity: {workers: 1}}}
policies: {p: `+policy+"}"))
		assert.InEpsilon(t, want, meanOf(summary.Latencies().OK), 0.06, policy)
	}
}
