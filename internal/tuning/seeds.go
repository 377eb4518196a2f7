package tuning

import (
	"gonum.org/v1/gonum/stat"

	"github.com/drover/drover/internal/slicex"
)

const (
	// usualSteps is the work that a search is sized for by default.
	usualSteps = 20_000_000
	// heavySteps is the work for one seed past which the proof takes only the seeds that its noise calls for.
	heavySteps = 500_000
	// plentyOfCalls in one run of the search tell as much as several seeds of the usual size.
	plentyOfCalls = 4 * enoughCalls
)

// seedCounts is how many seeds each kind of decision rests on.
type seedCounts struct {
	full  int // for a candidate to take the lead
	probe int // to say that a neighbouring value passes
	cell  int // for a cell of a search's heat map
	front int // for a row of the trade-offs
	// proof is for the winner's reported figures. It grows to mostProof if they are too noisy.
	proof, mostProof int
	// stress is the least for the winner's figures under one stress.
	stress int
}

// seedCountsFor takes fewer seeds for a heavy scenario, where each run also has more calls to average over.
func seedCountsFor(f fleets) seedCounts {
	share := func(steps uint64, part, least, most int) int {
		return min(max(int(usualSteps/steps)/part, least), most)
	}
	counts := seedCounts{
		full: share(f.searchSteps, 100, 8, 48), probe: share(f.searchSteps, 150, 4, 16), cell: share(f.searchSteps, 1000, 1, 4),
		proof: 10 * share(f.wholeSteps, 200, 2, 10), stress: 4,
	}
	counts.mostProof = counts.proof
	if f.wholeSteps > heavySteps {
		counts.full, counts.probe, counts.proof, counts.mostProof, counts.stress = 4, 2, 3, 12, 2
	}
	counts.front = max(2, counts.probe/2)
	if f.fewestCalls >= plentyOfCalls {
		counts.full, counts.probe, counts.front = 2, 1, 1
	}
	return counts
}

// isProofNoisy reports whether more fresh seeds could change a requirement's verdict, or the objective by over 1%.
func (t *tuner) isProofNoisy(of *trial) bool {
	const sureDeviations, precision = 6, 0.01
	for scenario, g := range t.goals {
		for i := range g.requirements {
			mean, deviation := stat.MeanStdDev(slicex.Map(of.Column(scenario), func(s sample) float64 { return s.checks[i].slack }), nil)
			if mean < sureDeviations*deviation {
				return true
			}
		}
	}
	mean, deviation := stat.MeanStdDev(t.fresh.objectives(of, of.Seeds()), nil)
	return stat.StdErr(deviation, float64(of.Seeds())) > precision*t.scale(mean)
}
