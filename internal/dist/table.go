package dist

import "github.com/drover/drover/internal/draw"

const (
	cellBits = 10
	cells    = 1 << cellBits
	// In so many cells at each end, a distribution bends too much for a straight line to follow it.
	tailCells = 16
)

// Table is a distribution prepared for very many draws, such as one for each token. It works the
// tails out exactly and interpolates between them, which is several times as fast as a logarithm.
type Table[T ~int64] struct {
	*Of[T]
	edges *[cells + 1]float64 // the value at the start of each cell of keys; nil if the distribution is fixed
}

// Table prepares the distribution for very many draws.
func (d *Of[T]) Table() Table[T] {
	table := Table[T]{Of: d}
	if !d.IsFixed() {
		table.edges = new([cells + 1]float64)
		for cell := range draw.Key(cells) {
			table.edges[cell] = float64(d.draw(cell << (64 - cellBits)))
		}
	}
	return table
}

// Sample returns very nearly what [Of.Sample] does.
func (t *Table[T]) Sample(key draw.Key) T {
	cell := key >> (64 - cellBits)
	if t.edges == nil || cell-tailCells >= cells-2*tailCells {
		return t.Of.Sample(key)
	}
	from, to := t.edges[cell], t.edges[cell+1]
	return T(from + float64((to-from)*(key<<cellBits).Uniform()) + 0.5)
}
