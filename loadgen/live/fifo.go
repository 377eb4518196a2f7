package live

// fifo is a queue that reuses its memory.
type fifo[T any] struct {
	items []T
	first int
}

func (q *fifo[T]) len() int { return len(q.items) - q.first }

func (q *fifo[T]) push(item T) { q.items = append(q.items, item) }

func (q *fifo[T]) peek() T { return q.items[q.first] }

func (q *fifo[T]) pop() T {
	item := q.peek()
	if q.first++; q.first >= q.len() {
		kept := copy(q.items, q.items[q.first:])
		clear(q.items[kept:])
		q.items, q.first = q.items[:kept], 0
	}
	return item
}
