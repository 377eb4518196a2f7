package optimizer

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"sort"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/optimize"
)

const (
	samplesForEachAxis = 6
	firstSpread        = 0.25 // of each axis, as a standard deviation
	patience           = 3    // generations with no new best before a restart, plus one for each axis
	longStride         = 4
	longAxis           = 30
)

// Search is the [Strategy] that drover uses. With half the budget, a Latin hypercube finds a promising region and
// CMA-ES closes in on it. The rest goes to the neighbours of the best points, which gets
// along the narrow edges where one setting must give way for another to gain.
func Search(space Space, oracle Oracle, random *rand.Rand) {
	f := &frontier{Oracle: oracle, seen: map[string]bool{}}
	half := (1 + oracle.Spent()) / 2
	for round := 0; oracle.Spent() < half; round++ {
		start := oracle.Best()
		// Now and then it starts afresh, in case the best so far is only a local minimum.
		if round%3 == 0 {
			sample := space.Sample(samplesForEachAxis*len(space), random)
			scores := f.Score(sample)
			start = oracle.Best()
			if round > 0 {
				start = sample[slices.Index(scores, slices.Min(scores))]
			}
		}
		evolve(space, f, random, start, half)
	}
	f.Score([]Point{oracle.Best()})
	// The two queues take turns, since the score alone would never leave the first feasible region.
	expanded := map[string]bool{}
	for turn := 0; len(f.waiting[0])+len(f.waiting[1]) > 0 && oracle.Spent() < 1; turn = 1 - turn {
		for queue := &f.waiting[turn]; len(*queue) > 0; {
			next := (*queue)[0].Point
			*queue = (*queue)[1:]
			if !expanded[fmt.Sprint(next)] {
				expanded[fmt.Sprint(next)] = true
				f.Score(space.around(next))
				break
			}
		}
	}
}

// frontier is an oracle that queues each point for its neighbours to be tried: by score, and by penalized score.
type frontier struct {
	Oracle
	seen    map[string]bool
	waiting [2][]scored
}

type scored struct {
	Point
	score float64
}

func (f *frontier) Score(points []Point) []float64 {
	scores := f.Oracle.Score(points)
	for i, point := range points {
		if key := fmt.Sprint(point); !f.seen[key] {
			f.seen[key] = true
			for turn, score := range []float64{scores[i], f.PenalizedScore(point)} {
				queue := f.waiting[turn]
				after := sort.Search(len(queue), func(j int) bool { return queue[j].score > score })
				f.waiting[turn] = slices.Insert(queue, after, scored{point, score})
			}
		}
	}
	return scores
}

// around lists the points that differ on one axis: by a step, by a stride if it is long, or at all if it has no order.
func (s Space) around(point Point) (points []Point) {
	for i, axis := range s {
		for index := range axis.Size {
			distance := max(index-point[i], point[i]-index)
			if distance == 1 || distance == longStride && axis.Size >= longAxis || distance > 0 && !axis.Ordered {
				points = append(points, point.With(i, index))
			}
		}
	}
	return points
}

// evolve runs CMA-ES from start, until it stalls or the given share of the budget is spent.
func evolve(space Space, oracle Oracle, random *rand.Rand, start Point, until float64) {
	covariance := mat.NewSymDense(len(space), nil)
	for i, axis := range space {
		spread := max(firstSpread, 0.5/float64(axis.Size))
		covariance.SetSym(i, i, spread*spread)
	}
	method := &optimize.CmaEsChol{InitCholesky: &mat.Cholesky{}, Population: 4 + len(space), Src: random}
	method.InitCholesky.Factorize(covariance)

	// The method is driven by hand, since optimize.Minimize asks for one score at a time and the oracle compares a whole generation.
	tasks := make([]optimize.Task, method.Init(len(space), method.Population))
	for i := range tasks {
		tasks[i].Location = &optimize.Location{X: space.Position(start)}
	}
	asked, told := make(chan optimize.Task, len(tasks)), make(chan optimize.Task, len(tasks))
	go method.Run(asked, told, tasks)
	for stalled := 0; ; {
		generation, points := make([]optimize.Task, len(tasks)), make([]Point, len(tasks))
		for i := range generation {
			generation[i] = <-asked
			points[i] = space.At(generation[i].X)
		}
		best := oracle.Best()
		for i, score := range oracle.Score(points) {
			generation[i].F = score
			told <- generation[i]
		}
		stalled++
		if !slices.Equal(best, oracle.Best()) {
			stalled = 0
		}
		next := <-asked
		if next.Op != optimize.MajorIteration || stalled >= patience+len(space) || oracle.Spent() >= until {
			break
		}
		told <- next
	}
	told <- optimize.Task{Op: optimize.PostIteration}
	close(told)
	for range asked { //nolint:revive // the method ends by closing it
	}
}
