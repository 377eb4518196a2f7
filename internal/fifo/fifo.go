// Package fifo is a queue that reuses its memory.
package fifo

// Queue is first in, first out. The zero value is empty.
type Queue[T any] struct {
	ring          []T // its length is a power of two
	first, length int
}

// Len returns the number of items.
func (q *Queue[T]) Len() int { return q.length }

// Push adds an item at the back.
func (q *Queue[T]) Push(item T) {
	if q.length == len(q.ring) {
		q.grow()
	}
	q.ring[(q.first+q.length)&(len(q.ring)-1)] = item
	q.length++
}

func (q *Queue[T]) grow() {
	ring := make([]T, max(8, 2*len(q.ring)))
	copy(ring[copy(ring, q.ring[q.first:]):], q.ring[:q.first])
	q.ring, q.first = ring, 0
}

// Peek returns the front item of a queue that is not empty.
func (q *Queue[T]) Peek() T { return q.ring[q.first] }

// Pop removes and returns it.
func (q *Queue[T]) Pop() (item T) {
	item, q.ring[q.first] = q.ring[q.first], item
	q.first = (q.first + 1) & (len(q.ring) - 1)
	q.length--
	return item
}
