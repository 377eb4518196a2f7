package conformance

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/c-bata/goptuna"
	"github.com/c-bata/goptuna/cmaes"
	"github.com/c-bata/goptuna/tpe"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/optimize"

	"github.com/drover/drover/internal/tunespec"
	"github.com/drover/drover/internal/tuning"
	"github.com/drover/drover/internal/tuning/optimizer"
	"github.com/drover/drover/scenarios"
)

// scoreTable is a problem with every point scored beforehand, so that a strategy costs only its own work.
type scoreTable struct {
	space  optimizer.Space
	scores map[string]float64
	least  float64
}

func tabulate(b *testing.B, name string) (table scoreTable) {
	selection, err := scenarios.Open([]string{"../internal/tuning/testdata/" + name + ".yaml"}, scenarios.Options{})
	require.NoError(b, err)
	problem, err := tuning.NewProblem(selection, tunespec.Tune{Guard: new(false)})
	require.NoError(b, err)
	everything := func(space optimizer.Space, oracle optimizer.Oracle, _ *rand.Rand) {
		points := slices.Collect(space.All())
		scores := oracle.Score(points)
		table = scoreTable{space: space, scores: map[string]float64{}, least: slices.Min(scores)}
		for i, point := range points {
			table.scores[fmt.Sprint(point)] = scores[i]
		}
	}
	_, err = problem.Run(b.Context(), tuning.Options{Trials: tuning.MaxTrials, Strategy: everything})
	require.NoError(b, err)
	return table
}

// tableOracle allows a tenth of the points. Repeats are free, up to a limit that ends a strategy that is stuck.
type tableOracle struct {
	scoreTable
	seen  map[string]bool
	asked int
	best  optimizer.Point
}

func (o *tableOracle) Score(points []optimizer.Point) (scores []float64) {
	for _, point := range points {
		key := fmt.Sprint(point)
		if o.Spent() < 1 && o.scores[key] < o.scores[fmt.Sprint(o.best)] {
			o.best = point
		}
		o.seen[key], o.asked, scores = true, o.asked+1, append(scores, o.scores[key])
	}
	return scores
}

func (o *tableOracle) PenalizedScore(point optimizer.Point) float64 {
	return o.scores[fmt.Sprint(point)]
}

func (o *tableOracle) Best() optimizer.Point { return o.best }

func (o *tableOracle) Spent() float64 {
	const asksForEachPoint = 10
	return float64(max(len(o.seen), o.asked/asksForEachPoint)) / (o.space.Size() / 10)
}

func latinHypercube(space optimizer.Space, oracle optimizer.Oracle, random *rand.Rand) {
	for oracle.Spent() < 1 {
		oracle.Score(space.Sample(int(space.Size()/10), random))
	}
}

// withGonum restarts a method from the best of a new sample whenever it converges.
func withGonum(b *testing.B, method func(*rand.Rand) optimize.Method) optimizer.Strategy {
	return func(space optimizer.Space, oracle optimizer.Oracle, random *rand.Rand) {
		problem := optimize.Problem{Func: func(x []float64) float64 { return oracle.Score([]optimizer.Point{space.At(x)})[0] }}
		for oracle.Spent() < 1 {
			sample := space.Sample(6*len(space), random)
			scores := oracle.Score(sample)
			settings := &optimize.Settings{FuncEvaluations: 500, Converger: &optimize.FunctionConverge{Iterations: 15}}
			_, err := optimize.Minimize(problem, space.Position(sample[slices.Index(scores, slices.Min(scores))]), settings, method(random))
			require.NoError(b, err)
		}
	}
}

func withGoptuna(b *testing.B, sampler func(seed int64) goptuna.StudyOption) optimizer.Strategy {
	return func(space optimizer.Space, oracle optimizer.Oracle, random *rand.Rand) {
		seed := random.Int64()
		study, err := goptuna.CreateStudy("", goptuna.StudyOptionLogger(&goptuna.StdLogger{}),
			goptuna.StudyOptionSampler(goptuna.NewRandomSampler(goptuna.RandomSamplerOptionSeed(seed))), sampler(seed))
		require.NoError(b, err)
		objective := func(trial goptuna.Trial) (_ float64, err error) {
			position := make([]float64, len(space))
			for i := range position {
				if position[i], err = trial.SuggestFloat(fmt.Sprint(i), 0, 1); err != nil {
					return 0, err
				}
			}
			return oracle.Score([]optimizer.Point{space.At(position)})[0], nil
		}
		// Its cost grows with the square of its trials, so it gets twice the budget in asks, not ten times.
		for asks := 0; oracle.Spent() < 1 && asks < int(space.Size()/5); asks++ {
			require.NoError(b, study.Optimize(objective, 1))
		}
	}
}

// BenchmarkOptimizers counts how often each optimizer comes within 5% of the best of all points, having scored a tenth of them.
func BenchmarkOptimizers(b *testing.B) {
	const seeds = 20
	names, tables := []string{"herd", "outage", "rate-limit"}, map[string]scoreTable{}
	for _, name := range names {
		tables[name] = tabulate(b, name)
	}
	for _, rival := range []struct {
		name     string
		strategy optimizer.Strategy
	}{
		{"drover", optimizer.Search},
		{"random", optimizer.Random},
		{"gonum-latin-hypercube", latinHypercube},
		{"gonum-nelder-mead", withGonum(b, func(*rand.Rand) optimize.Method { return &optimize.NelderMead{SimplexSize: 0.25} })},
		{"goptuna-tpe", withGoptuna(b, func(seed int64) goptuna.StudyOption {
			return goptuna.StudyOptionSampler(tpe.NewSampler(tpe.SamplerOptionSeed(seed)))
		})},
		{"goptuna-cma-es", withGoptuna(b, func(seed int64) goptuna.StudyOption {
			return goptuna.StudyOptionRelativeSampler(cmaes.NewSampler(cmaes.SamplerOptionSeed(seed), cmaes.SamplerOptionNStartupTrials(20)))
		})},
	} {
		b.Run(rival.name, func(b *testing.B) {
			for b.Loop() {
				for _, name := range names {
					table, within := tables[name], 0
					for seed := range uint64(seeds) {
						oracle := &tableOracle{scoreTable: table, seen: map[string]bool{}, best: make(optimizer.Point, len(table.space))}
						rival.strategy(table.space, oracle, rand.New(rand.NewPCG(seed, 1)))
						// The score of a candidate that holds is the asinh of its objective.
						if math.Sinh(table.scores[fmt.Sprint(oracle.best)]) <= 1.05*math.Sinh(table.least) {
							within++
						}
					}
					b.ReportMetric(float64(within), name+"-of-20")
				}
			}
		})
	}
}
