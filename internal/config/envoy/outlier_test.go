package envoy_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/drover/drover/policies"
)

// failing makes the given replicas answer with the results in turn, and the others succeed.
func failing(r *rig, replicas []int, results ...policies.Result) {
	answers := map[int]int{}
	r.Serve = func(_ *policies.Call, replica int) policies.Result {
		if !slices.Contains(replicas, replica) {
			return status(policies.OK)
		}
		answers[replica]++
		return results[(answers[replica]-1)%len(results)]
	}
}

// reaching makes calls at even gaps, and returns when each reached the first replica.
func reaching(r *rig, calls int, gap time.Duration) (times []time.Duration) {
	for range calls {
		r.Call(0)
		time.Sleep(gap)
	}
	for _, attempt := range r.Attempts() {
		if attempt.Replica == 1 {
			times = append(times, attempt.At)
		}
	}
	return times
}

func TestWhatEjectsAHost(t *testing.T) {
	const all = 20
	lost := policies.Result{Outcome: policies.Network, Unsent: true}
	for name, c := range map[string]struct {
		keys     string
		replicas int
		results  []policies.Result
		reach    int
	}{
		"five in a row":                {"", 10, []policies.Result{status(500)}, 5},
		"local failures count":         {"", 10, []policies.Result{status(policies.TimedOut), lost}, 5},
		"a 429 ends the streak":        {"", 10, []policies.Result{status(500), status(500), status(429)}, all},
		"a bad body is a success":      {"", 10, []policies.Result{{Outcome: 500, Body: policies.ContentFault}}, all},
		"one of nine is over 10%":      {"", 9, []policies.Result{status(500)}, all},
		"always one":                   {"always_eject_one_host: true", 3, []policies.Result{status(500)}, 5},
		"not enforced":                 {"enforcing_consecutive_5xx: 0", 10, []policies.Result{status(500)}, all},
		"gateway failures are inert":   {"consecutive_gateway_failure: 2", 10, []policies.Result{status(503)}, 5},
		"until they are enforced":      {"consecutive_gateway_failure: 2, enforcing_consecutive_gateway_failure: 100", 10, []policies.Result{status(503)}, 2},
		"and a 500 is none":            {"consecutive_gateway_failure: 2, enforcing_consecutive_gateway_failure: 100", 10, []policies.Result{status(500)}, 5},
		"local failures counted apart": {"split_external_local_origin_errors: true, consecutive_local_origin_failure: 7", 10, []policies.Result{lost}, 7},
	} {
		run(t, "", "outlier_detection: {"+c.keys+"}", c.replicas, func(t *testing.T, r *rig) {
			failing(r, []int{1}, c.results...)
			assert.Len(t, reaching(r, all*c.replicas, 0), c.reach, name)
		})
	}
}

// absences returns the whole seconds of each long gap.
func absences(times []time.Duration) (seconds []int) {
	for i := 1; i < len(times); i++ {
		if gap := times[i] - times[i-1]; gap > 2*time.Second {
			seconds = append(seconds, int(gap.Seconds()))
		}
	}
	return seconds
}

func TestEjectionsGrowToTheCapAndShrinkWithHealth(t *testing.T) {
	const keys = "consecutive_5xx: 1, base_ejection_time: 10s, max_ejection_time: 25s, interval: 0.5s, max_ejection_percent: 50"
	run(t, "", "outlier_detection: {"+keys+"}", 2, func(t *testing.T, r *rig) {
		failing(r, []int{1}, status(500))
		assert.Equal(t, []int{10, 20, 25, 25}, absences(reaching(r, 900, 100*ms)))
		failing(r, nil)
		reaching(r, 300, 100*ms)
		failing(r, []int{1}, status(500))
		assert.Equal(t, []int{10}, absences(reaching(r, 150, 100*ms)))
	})
}

func TestAHostReturnsOnlyAtASweep(t *testing.T) {
	run(t, "", "outlier_detection: {consecutive_5xx: 1, base_ejection_time: 1s, max_ejection_percent: 50}", 2, func(t *testing.T, r *rig) {
		failing(r, []int{1}, status(500))
		times := reaching(r, 500, 100*ms)
		assert.InDelta(t, 10, (times[3] - times[2]).Seconds(), 0.25)
	})
}

func TestNoMoreThanTheShareIsEjected(t *testing.T) {
	run(t, "", "outlier_detection: {max_ejection_percent: 25}", 8, func(t *testing.T, r *rig) {
		r.Always(status(500), 0)
		reaching(r, 80, 0)
		used := map[int]bool{}
		for range 80 {
			r.Call(0)
			used[r.Attempts()[0].Replica] = true
		}
		assert.Len(t, used, 6)
	})
}

func TestAPanicDisregardsEjections(t *testing.T) {
	for threshold, want := range map[string]policies.Outcome{"": 500, "common_lb_config: {healthy_panic_threshold: {value: 0}}": policies.BreakerOpen} {
		run(t, "", "outlier_detection: {max_ejection_percent: 100}, "+threshold, 4, func(t *testing.T, r *rig) {
			r.Always(status(500), 0)
			reaching(r, 40, 0)
			assert.Equal(t, want, r.Call(0))
		})
	}
}

func TestRulesOnRates(t *testing.T) {
	halfBad := []policies.Result{status(500), status(policies.OK)}
	for name, c := range map[string]struct {
		keys     string
		replicas int
		gap      time.Duration
		ejected  bool
	}{
		"far below the mean":     {"", 5, 10 * ms, true},
		"too few hosts":          {"success_rate_stdev_factor: 1000", 4, 10 * ms, false},
		"too few requests":       {"", 5, 25 * ms, false},
		"within the factor":      {"success_rate_stdev_factor: 2100", 5, 10 * ms, false},
		"a percentage is inert":  {"enforcing_success_rate: 0, failure_percentage_threshold: 40", 5, 10 * ms, false},
		"until it is enforced":   {"enforcing_success_rate: 0, failure_percentage_threshold: 40, enforcing_failure_percentage: 100", 5, 10 * ms, true},
		"under the default, 85%": {"enforcing_success_rate: 0, enforcing_failure_percentage: 100", 5, 10 * ms, false},
	} {
		run(t, "", "outlier_detection: {max_ejection_percent: 50, "+c.keys+"}", c.replicas, func(t *testing.T, r *rig) {
			failing(r, []int{1}, halfBad...)
			reaching(r, int(21*time.Second/c.gap), c.gap)
			assert.Equal(t, c.ejected, len(reaching(r, 20, 0)) == 0, name)
		})
	}
}
