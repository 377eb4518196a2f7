package policies

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestBulkheadInstants(t *testing.T) {
	full := ending{BulkheadFull, 0}
	for name, c := range map[string]struct {
		policy  string
		callers []caller
		want    []ending
	}{
		"no queue":         {"bulkhead: {max_concurrent: 2}", anyCallers(3), append(okAt(2, 2), full)},
		"a queue in order": {"bulkhead: {max_concurrent: 1, queue: 2}", anyCallers(4), append(okAt(2, 4, 6), full)},
		"max_wait":         {"bulkhead: {max_concurrent: 1, max_wait: 3s}", anyCallers(3), append(okAt(2, 4), ending{BulkheadFull, 3 * sec})},
		"no wait":          {"bulkhead: {max_concurrent: 1, queue: 5, max_wait: 0}", anyCallers(2), append(okAt(2), full)},
		"the deadline": {
			"timeout: 1s, bulkhead: {max_concurrent: 1, queue: 1}", anyCallers(2), []ending{{TimedOut, sec}, {BulkheadFull, sec}},
		},
		"callers that leave": {
			"bulkhead: {max_concurrent: 1, queue: 2}", []caller{{leaveAt: sec}, {leaveAt: ms}, {}},
			[]ending{{Cancelled, sec}, {Cancelled, ms}, {OK, 3 * sec}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			virtually(t, "["+c.policy+"]", inTurn(after(2*sec, OK)), func(t *testing.T, r *rig) {
				assert.Equal(t, c.want, r.launch(c.callers...)())
				sent := len(r.arrivals)
				began := r.now()
				r.do()
				assert.Equal(t, began, r.arrivals[sent].at, "every slot is free again")
			})
		})
	}
}
