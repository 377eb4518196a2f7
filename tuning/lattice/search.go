package lattice

import (
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/optimize"
)

var (
	SamplesForEachAxis = 6
	FirstSpread        = 0.2
	StallBase          = 3
	ClimbFrom          = 0.8
	Pop                = 0
	Stride             = 4
	Diagonal           = true
)

// Search is the [Strategy] that drover uses. A Latin hypercube finds a promising region, CMA-ES
// follows the edge of what is feasible there, and a climb over neighbouring points finishes.
// It then starts again, in turn near the best point and from the best of a new sample.
func Search(space Space, oracle Oracle, random *rand.Rand) {
	for round := 0; oracle.Spent() < 1; round++ {
		start := oracle.Best()
		if round%2 == 0 {
			sample := space.Sample(SamplesForEachAxis*len(space), random)
			scores := oracle.Score(sample)
			start = sample[slices.Index(scores, slices.Min(scores))]
		}
		if round == 0 {
			start = oracle.Best()
		}
		until := 1.0
		if oracle.Spent() < ClimbFrom {
			until = ClimbFrom
		}
		Evolve(space, oracle, random, start, until)
		Climb(space, oracle)
	}
}

// Evolve runs CMA-ES from start, until it stalls or the given share of the budget is spent.
func Evolve(space Space, oracle Oracle, random *rand.Rand, start Point, until float64) {
	covariance := mat.NewSymDense(len(space), nil)
	for i, axis := range space {
		spread := max(FirstSpread, 0.5/float64(axis.Size))
		covariance.SetSym(i, i, spread*spread)
	}
	method := &optimize.CmaEsChol{InitCholesky: &mat.Cholesky{}, Population: 6 + len(space) + Pop, Src: random}
	method.InitCholesky.Factorize(covariance)

	// The method is driven by hand, since optimize.Minimize asks for one score at a time and a race needs a whole generation.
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
		if stalled++; !slices.Equal(best, oracle.Best()) {
			stalled = 0
		}
		next := <-asked
		if next.Op != optimize.MajorIteration || stalled >= StallBase+len(space) || oracle.Spent() >= until {
			break
		}
		told <- next
	}
	told <- optimize.Task{Op: optimize.PostIteration}
	close(told)
	for range asked { //nolint:revive // the method ends by closing it
	}
}

// Climb moves the best point while a near one is better: along one axis by shrinking strides, and then
// along two at once, since the best settings lie on an edge where one must give way for another to gain.
func Climb(space Space, oracle Oracle) {
	improves := func(points []Point) bool {
		best := oracle.Best()
		if oracle.Spent() < 1 && len(points) > 0 {
			oracle.Score(points)
		}
		return !slices.Equal(best, oracle.Best())
	}
	for moved := true; moved; {
		moved = false
		for stride := Stride; stride >= 1; stride /= 2 {
			for axis := range space {
				for improves(space.around(oracle.Best(), axis, stride)) {
					moved = true
				}
			}
		}
		for a := 0; Diagonal && a < len(space) && !moved; a++ {
			for b := a + 1; b < len(space) && !moved; b++ {
				var corners []Point
				for _, side := range space.around(oracle.Best(), a, 1) {
					corners = append(corners, space.around(side, b, 1)...)
				}
				moved = improves(corners)
			}
		}
	}
}

// around lists the points a stride away on an ordered axis, or those with any other value on an unordered one.
func (s Space) around(point Point, axis, stride int) (points []Point) {
	for index := range s[axis].Size {
		distance := max(index-point[axis], point[axis]-index)
		if distance == stride && s[axis].Ordered && (stride == 1 || 6*stride <= s[axis].Size) || distance > 0 && !s[axis].Ordered {
			points = append(points, point.With(axis, index))
		}
	}
	return points
}
