// Package optimizer looks for the lowest score on a grid of points that is too
// large to try in full. It knows nothing of what the points stand for.
package optimizer

import (
	"iter"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distmv"
	"gonum.org/v1/gonum/stat/samplemv"
)

// Axis is one dimension of a [Space].
type Axis struct {
	Size int
	// Ordered is true if values with near indexes are alike.
	Ordered bool
}

// Space is a grid.
type Space []Axis

// Point has an index on each axis.
type Point []int

// Oracle scores points within a budget. A point that it has scored before is free.
type Oracle interface {
	// Score returns a number for each point. Only their order means anything, and lower is better.
	Score(points []Point) []float64
	// PenalizedScore is a second score for a point that has been scored. It charges a missed
	// constraint as a penalty, so a near miss can rank above a poor point that is feasible.
	PenalizedScore(point Point) float64
	// Best is the best point so far. Before any, it is where to start.
	Best() Point
	// Spent is the share of the budget that is gone. A strategy returns once it reaches 1.
	Spent() float64
}

// Strategy spends an oracle's budget. It takes all its randomness from random.
type Strategy func(space Space, oracle Oracle, random *rand.Rand)

// Random is the [Strategy] that benchmarks compare with. It draws each point independently.
func Random(space Space, oracle Oracle, random *rand.Rand) {
	for oracle.Spent() < 1 {
		var points []Point
		for range 4 + len(space) {
			points = append(points, space.Sample(1, random)...)
		}
		oracle.Score(points)
	}
}

// Size counts the points, as a float since there may be too many for an int.
func (s Space) Size() float64 {
	size := 1.0
	for _, axis := range s {
		size *= float64(axis.Size)
	}
	return size
}

// All yields every point, with the last axis changing fastest.
func (s Space) All() iter.Seq[Point] {
	return func(yield func(Point) bool) {
		for n := range int(s.Size()) {
			point := make(Point, len(s))
			for i, axis := range slices.Backward(s) {
				point[i], n = n%axis.Size, n/axis.Size
			}
			if !yield(point) {
				return
			}
		}
	}
}

// At returns the point at a position in the unit cube, reflecting a position that lies outside it.
func (s Space) At(position []float64) Point {
	point := make(Point, len(s))
	for i, axis := range s {
		inside := math.Abs(math.Remainder(position[i], 2))
		point[i] = min(int(inside*float64(axis.Size)), axis.Size-1)
	}
	return point
}

// Position returns the middle of a point's cell in the unit cube.
func (s Space) Position(point Point) []float64 {
	position := make([]float64, len(s))
	for i, axis := range s {
		position[i] = (float64(point[i]) + 0.5) / float64(axis.Size)
	}
	return position
}

// Sample returns n points, spread evenly over each axis.
func (s Space) Sample(n int, random *rand.Rand) []Point {
	positions := mat.NewDense(n, len(s), nil)
	samplemv.LatinHypercube{Q: distmv.NewUnitUniform(len(s), random), Src: random}.Sample(positions)
	points := make([]Point, n)
	for i := range points {
		points[i] = s.At(positions.RawRowView(i))
	}
	return points
}

// With returns a copy of the point with another index on one axis.
func (p Point) With(axis, index int) Point {
	moved := slices.Clone(p)
	moved[axis] = index
	return moved
}
