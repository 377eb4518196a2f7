package wording

import (
	"fmt"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/mathext"

	"github.com/drover/drover/internal/blocks"
	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/internal/text"
	"github.com/drover/drover/reports/document"
	"github.com/drover/drover/reports/metrics"
)

const (
	// oddChance is how seldom chance may single out any of an upstream's replicas.
	oddChance = 1e-4
	// oddFactor is how many times worse than the others a replica must be.
	oddFactor = 2
)

// replicaTable has one row for all of an upstream's replicas, and names those that stand out.
func replicaTable(s *document.Scenario) blocks.Table {
	table := blocks.Table{
		Title: "Replicas" + perRun(s), Labels: 2,
		Columns: slices.Concat(policyColumns("upstream"), blocks.Figures("replicas", "attempts each"), blocks.Words("stands out")),
	}
	for _, p := range inSystem(s) {
		for _, upstream := range p.System.Upstreams {
			attempts := slicex.Map(upstream.Replicas, func(r metrics.Replica) metrics.Value { return r.Attempts })
			if len(attempts) == 0 || slices.Max(attempts) == 0 {
				continue
			}
			spread := slices.Compact([]string{metrics.Count.Format(slices.Min(attempts)), metrics.Count.Format(slices.Max(attempts))})
			odd := blocks.Cell{Text: "none"}
			if found := oddReplicas(p, upstream); found != "" {
				odd = blocks.Cell{Text: found, Bad: true}
			}
			table.Add(blocks.Cells(p.Name, upstream.Name, strconv.Itoa(len(attempts)), text.Join(" to ", spread...)), []blocks.Cell{odd})
		}
	}
	return table
}

// tally is a replica's attempts in all the runs, and their sum of something bad, of which each adds from 0 to 1.
type tally struct {
	replica       int // from 1
	attempts, sum float64
}

// oddReplicas describes the replicas that failed more often than the others, and those that were slower.
func oddReplicas(p *document.Policy, upstream metrics.UpstreamHealth) string {
	runs := float64(max(1, len(p.Runs)))
	var longest float64
	for _, hop := range p.System.Hops {
		if hop.To == upstream.Name && !hop.Latency.IsZero() {
			longest = max(longest, float64(hop.Latency.Percentile(1)))
		}
	}
	var failures []tally
	for i, r := range upstream.Replicas {
		if r.Attempts > 0 {
			failures = append(failures, tally{i + 1, runs * float64(r.Attempts), runs * float64(r.Failed)})
		}
	}
	var facts []string
	failing, others := outliers(failures)
	if len(failing) > 0 {
		facts = append(facts, fmt.Sprintf("%s failed %s of attempts, the others %s",
			replicaNames(failing), metrics.Share.Format(metrics.Value(meanOf(failing))), metrics.Share.Format(metrics.Value(meanOf(others)))))
	}
	// Failures are often quick, so replicas that fail would make the sound ones look slow.
	times := slicex.Map(others, func(t tally) tally {
		return tally{t.replica, t.attempts, t.attempts * min(1, float64(upstream.Replicas[t.replica-1].MeanLatency)/longest)}
	})
	if slow, quick := outliers(times); len(slow) > 0 {
		facts = append(facts, fmt.Sprintf("%s took %s on average, the others %s",
			replicaNames(slow), metrics.Seconds.Format(metrics.Value(longest*meanOf(slow))), metrics.Seconds.Format(metrics.Value(longest*meanOf(quick)))))
	}
	return text.Join("; ", facts...)
}

func meanOf(tallies []tally) float64 {
	var sum, attempts float64
	for _, t := range tallies {
		sum, attempts = sum+t.sum, attempts+t.attempts
	}
	return sum / attempts
}

// outliers separates the replicas that are worse than the rest, by oddFactor and beyond chance. It takes the
// binomial tail, which is exact for failures and cautious for times, since those vary less than all or nothing.
func outliers(all []tally) (odd, others []tally) {
	others = all
	// Once the worst are set aside, lesser ones may stand out from those that remain.
	for len(others) > 1 {
		mean := meanOf(others)
		var worse, rest []tally
		for _, t := range others {
			if t.sum > t.attempts*mean && mathext.RegIncBeta(t.sum, max(0, t.attempts-t.sum)+1, mean) < oddChance/float64(len(all)) {
				worse = append(worse, t)
			} else {
				rest = append(rest, t)
			}
		}
		least := oddFactor * meanOf(rest)
		worse = slicex.Filter(worse, func(t tally) bool { return t.sum >= least*t.attempts })
		if len(worse) == 0 {
			break
		}
		odd, others = append(odd, worse...), slicex.Filter(others, func(t tally) bool { return !slices.Contains(worse, t) })
	}
	return odd, others
}

// replicaNames writes "replica 3", "replicas 1 to 4" or "replicas 2 and 7".
func replicaNames(tallies []tally) string {
	numbers := slices.Sorted(slices.Values(slicex.Map(tallies, func(t tally) int { return t.replica })))
	switch first, last := numbers[0], numbers[len(numbers)-1]; {
	case first == last:
		return fmt.Sprint("replica ", first)
	case len(numbers) > 2 && last-first == len(numbers)-1:
		return fmt.Sprintf("replicas %d to %d", first, last)
	}
	return "replicas " + text.Some(slicex.Map(numbers, strconv.Itoa))
}
