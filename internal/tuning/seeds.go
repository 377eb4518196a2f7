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
)

// seedCounts is how many seeds each kind of decision rests on.
type seedCounts struct {
	full  int // for a candidate to take the lead
	probe int // to say that a neighbouring value passes
	cell  int // for a cell of a search's heat map
	// proof is for the winner's reported figures. It grows to mostProof if they are too noisy.
	proof, mostProof int
	// stress is the least for the winner's figures under one stress.
	stress int
}

// seedCountsFor takes fewer seeds for a heavy scenario, where each run also has more calls to average over.
// It is given the steps for one seed of the search, and for one of the proof.
func seedCountsFor(searchSteps, wholeSteps uint64) seedCounts {
	share := func(steps uint64, part, least, most int) int {
		return min(max(int(usualSteps/steps)/part, least), most)
	}
	counts := seedCounts{
		full: share(searchSteps, 100, 8, 48), probe: share(searchSteps, 150, 4, 16), cell: share(searchSteps, 1000, 1, 4),
		proof: 10 * share(wholeSteps, 200, 2, 10), stress: 4,
	}
	counts.mostProof = counts.proof
	if wholeSteps > heavySteps {
		counts.full, counts.probe, counts.proof, counts.mostProof, counts.stress = 4, 2, 3, 12, 2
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
