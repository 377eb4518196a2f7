package timerheap_test

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/timerheap"
)

type note struct {
	timer       timerheap.Timer
	at          time.Duration
	rank, order int
	fired       *[]*note
}

func (n *note) Fire(time.Duration) { *n.fired = append(*n.fired, n) }

func TestHeapAgreesWithASortedList(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var plans timerheap.Heap
	var waiting, fired []*note
	var now time.Duration
	for order := range 20_000 {
		switch choice := random.IntN(20); {
		case choice < 15:
			n := &note{at: now + time.Duration(random.IntN(100)), rank: choice % 2, order: order, fired: &fired}
			n.timer.Action = n
			[]func(*timerheap.Timer, time.Duration){plans.ScheduleFirst, plans.Schedule}[n.rank](&n.timer, n.at)
			waiting = append(waiting, n)
		case choice < 19 && len(waiting) > 0:
			i := random.IntN(len(waiting))
			plans.Cancel(&waiting[i].timer)
			require.False(t, waiting[i].timer.Scheduled())
			waiting = slices.Delete(waiting, i, i+1)
		default:
			slices.SortFunc(waiting, func(a, b *note) int {
				return cmp.Or(cmp.Compare(a.at, b.at), a.rank-b.rank, a.order-b.order)
			})
			now, fired = now+time.Duration(random.IntN(6)), fired[:0]
			plans.FireThrough(now)
			require.True(t, slices.Equal(waiting[:len(fired)], fired))
			if waiting = waiting[len(fired):]; len(waiting) > 0 {
				require.Equal(t, waiting[0].at, plans.Next())
			}
			require.Greater(t, plans.Next(), now)
		}
	}
}
