package recorder_test

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/recorder"
	"github.com/drover/drover/policies"
	"github.com/drover/drover/reports/metrics"
)

// spell is a time in which a breaker was not closed. It may outlast the run.
type spell struct{ from, until time.Duration }

const fleetRun = 100 * second

func recordFleet(t *testing.T, outages []recorder.Window, fleet ...[]spell) *metrics.Summary {
	t.Helper()
	plan := newHistory(fleetRun).plan
	plan.Outages = outages
	var events []policies.Event
	for client, spells := range fleet {
		add := func(kind policies.EventKind, at time.Duration, state policies.BreakerState) {
			if at < fleetRun {
				events = append(events, policies.Event{
					Kind: kind, At: at, Instance: uint64(client), Client: client, Upstream: "primary", State: state, Outcome: policies.BreakerOpen,
				})
			}
		}
		add(policies.BreakerAdded, 0, policies.Closed)
		for _, s := range spells {
			add(policies.BreakerChanged, s.from, policies.Open)
			add(policies.Refused, s.from, "")
			add(policies.BreakerChanged, s.until-ms, policies.HalfOpen)
			add(policies.BreakerChanged, s.until, policies.Closed)
		}
	}
	slices.SortStableFunc(events, func(a, b policies.Event) int { return cmp.Compare(a.At, b.At) })
	rec := recorder.New(plan)
	for _, event := range events {
		rec.Observe(event)
	}
	summary, err := rec.Finish(fleetRun)
	require.NoError(t, err)
	return summary
}

var oneOutage = []recorder.Window{{From: 20 * second, Until: 40 * second}}

// median is no data where it falls on a breaker that never got there.
func median(times []float64) float64 {
	if slices.Sort(times); len(times) == 0 || math.IsInf(nearestRank(times, 500), 1) {
		return noData
	}
	return nearestRank(times, 500)
}

func TestBreakerFiguresMatchTheirDefinitions(t *testing.T) {
	start, end := oneOutage[0].From, oneOutage[0].Until
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 1))
		fleet := make([][]spell, 1+r.IntN(5))
		var opens, falseOpens float64
		var toOpen, toClose []float64
		for client := range fleet {
			step := func() time.Duration { return time.Duration(1+r.IntN(45)) * second }
			for at := step(); at < fleetRun && r.IntN(6) > 0; at += step() {
				s := spell{at, at + step()}
				fleet[client], at = append(fleet[client], s), s.until
				if opens++; !within(s.from, start, end-start) {
					falseOpens++
				}
			}
			answer := slices.IndexFunc(fleet[client], func(s spell) bool { return s.from >= start })
			if answer < 0 {
				toOpen = append(toOpen, math.Inf(1))
				continue
			}
			toOpen = append(toOpen, (fleet[client][answer].from - start).Seconds())
			for i, s := range fleet[client][answer:] {
				if s.until >= end && (s.from <= end || i == 0) {
					toClose = append(toClose, (s.until - end).Seconds())
					if s.until >= fleetRun {
						toClose[len(toClose)-1] = math.Inf(1)
					}
					break
				}
			}
		}
		got := recordFleet(t, oneOutage, fleet...).Metrics
		for name, want := range map[metrics.Name]float64{"breaker_opens": opens, "false_opens": falseOpens, "time_to_open": median(toOpen), "time_to_close": median(toClose)} {
			require.InDelta(t, want, float64(got[name]), 1e-9, "%s of %v", name, fleet)
		}
	}
}

func TestALaterFalseOpenIsNotASlowClose(t *testing.T) {
	got := recordFleet(t, oneOutage, []spell{{22 * second, 30 * second}, {80 * second, 85 * second}})
	requireFigures(t, map[metrics.Name]float64{"breaker_opens": 2, "false_opens": 1, "time_to_open": 2, "time_to_close": noData}, got.Metrics)
}

func TestEachOutageOfAFlappingUpstreamIsTimedByItself(t *testing.T) {
	outages := []recorder.Window{{From: 10 * second, Until: 20 * second}, {From: 40 * second, Until: 50 * second}, {From: 70 * second, Until: 80 * second}}
	got := recordFleet(t, outages, []spell{{11 * second, 24 * second}, {43 * second, 56 * second}, {72 * second, 85 * second}})
	requireFigures(t, map[metrics.Name]float64{"breaker_opens": 3, "false_opens": 0, "time_to_open": 2, "time_to_close": 5}, got.Metrics)
}

func TestEachClientsBreakerHasItsOwnHealth(t *testing.T) {
	got := recordFleet(t, oneOutage, []spell{{21 * second, 45 * second}}, nil, []spell{{30 * second, time.Hour}})
	require.Equal(t, 3, got.Breakers.Count)
	assert.Equal(t, metrics.BreakerHealth{
		Upstream: "primary", Opens: 1, TimeOpen: 24, Refused: 1,
		Changes: []metrics.BreakerChange{{At: 21, State: policies.Open}, {At: 44.999, State: policies.HalfOpen}, {At: 45, State: policies.Closed}},
	}, got.Breakers.Each[0])
	assert.Equal(t, metrics.BreakerHealth{Client: 1, Upstream: "primary"}, got.Breakers.Each[1])
	assert.Equal(t, 70.0, got.Breakers.Each[2].TimeOpen)
	for at, open := range map[float64]int64{10: 0, 25: 1, 35: 2, 60: 1} {
		assert.Equal(t, open, got.Timeline.BreakersOpen[int(at/got.Timeline.Step)], "at %vs", at)
	}
}
