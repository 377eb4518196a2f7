package optimizer

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type formula struct {
	score  func(Point) float64
	budget int
	tried  []string
	best   Point
}

func (f *formula) Score(points []Point) (scores []float64) {
	for _, point := range points {
		if key := fmt.Sprint(point); !slices.Contains(f.tried, key) && f.Spent() < 1 {
			if f.tried = append(f.tried, key); f.score(point) < f.score(f.best) {
				f.best = point
			}
		}
		scores = append(scores, f.score(point))
	}
	return scores
}

func (f *formula) PenalizedScore(p Point) float64 { return f.score(p) }
func (f *formula) Best() Point                    { return f.best }
func (f *formula) Spent() float64                 { return float64(len(f.tried)) / float64(f.budget) }

// ridge is least at {20, 20, 2}, on the edge of what is allowed.
func ridge(p Point) float64 {
	if p[0]*p[1] < 400 {
		return float64(1000 - p[0]*p[1])
	}
	return float64(p[0]+p[1]) + 5*math.Abs(float64(p[2]-2))
}

var ridgeSpace = Space{{Size: 50, Ordered: true}, {Size: 50, Ordered: true}, {Size: 4}}

func TestSearchFindsTheLeastOnAnEdgeWithAFortiethOfThePoints(t *testing.T) {
	for seed := range uint64(10) {
		oracle := &formula{score: ridge, budget: 250, best: Point{0, 0, 0}}
		Search(ridgeSpace, oracle, rand.New(rand.NewPCG(seed, 0)))
		assert.InEpsilon(t, 40, ridge(oracle.best), 0.05, "seed %d", seed)
	}
}

func TestStrategiesRepeatForASeedAndEndOnASmallSpace(t *testing.T) {
	for _, strategy := range []Strategy{Search, Random} {
		tried := func(space Space, budget int) []string {
			oracle := &formula{score: ridge, budget: budget, best: Point{0, 0, 0}}
			strategy(space, oracle, rand.New(rand.NewPCG(1, 2)))
			return oracle.tried
		}
		assert.Equal(t, tried(ridgeSpace, 100), tried(ridgeSpace, 100))
		assert.Len(t, tried(Space{{Size: 1}, {Size: 3, Ordered: true}, {Size: 2}}, 6), 6)
	}
}

func TestPositionsAndPointsAgree(t *testing.T) {
	space := Space{{Size: 3}, {Size: 2}}
	all := slices.Collect(space.All())
	assert.Equal(t, []Point{{0, 0}, {0, 1}, {1, 0}, {1, 1}, {2, 0}, {2, 1}}, all)
	for _, point := range all {
		assert.Equal(t, point, space.At(space.Position(point)))
	}
	assert.Equal(t, Point{1, 1}, space.At([]float64{-0.4, 1.1}), "the walls are mirrors")
}
