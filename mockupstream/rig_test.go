package mockupstream

import (
	"cmp"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/recorder"
	"github.com/drover/drover/internal/timerheap"
	"github.com/drover/drover/policies"
)

const ms = time.Millisecond

// rig drives one upstream in virtual time. Its methods are called in order of time.
type rig struct {
	t         *testing.T
	timers    timerheap.Heap
	model     *Model
	now       time.Duration
	calls     uint64
	sent      []*sent
	arrived   int
	ended     []recorder.Attempt
	deepest   int
	histories map[uint64]*History
}

// sent is one attempt as its caller sees it.
type sent struct {
	Attempt
	rig       *rig
	responded time.Duration // -1 until then
}

func (t *sent) Responded() {
	require.Negative(t.rig.t, t.responded, "responded twice")
	t.responded = t.rig.now
}

// String is the outcome and its time, such as "503 at 20ms".
func (t *sent) String() string {
	if t.responded < 0 {
		return "no answer"
	}
	return fmt.Sprintf("%s at %s", t.Response.Outcome, t.responded)
}

func newRig(t *testing.T, config string) *rig { return seededRig(t, config, 1) }

func seededRig(t *testing.T, config string, seed uint64) *rig {
	t.Helper()
	node, err := conf.Parse("test", []byte("primary: {"+config+"}"))
	require.NoError(t, err)
	var configs conf.Named[Config]
	require.NoError(t, conf.Bind(node, &configs))
	r := &rig{t: t, histories: map[uint64]*History{}}
	r.model = NewModel(configs, seed, &r.timers, r)
	return r
}

func (r *rig) AttemptArrived(*recorder.Attempt)               { r.arrived++ }
func (r *rig) AttemptEnded(attempt *recorder.Attempt)         { r.ended = append(r.ended, *attempt) }
func (r *rig) QueueChanged(_ int, _ time.Duration, depth int) { r.deepest = max(r.deepest, depth) }

func (r *rig) advance(to time.Duration) {
	for r.timers.Next() <= to {
		r.now = r.timers.Next()
		r.timers.FireThrough(r.now)
	}
	r.now = to
}

// ask sends an attempt, which is a new call of 100 and 10 tokens unless it says otherwise.
func (r *rig) ask(at time.Duration, attempt Attempt) *sent {
	r.advance(at)
	r.calls++
	attempt.Call = cmp.Or(attempt.Call, r.calls)
	attempt.Request.PromptTokens = cmp.Or(attempt.Request.PromptTokens, 100)
	if r.model.Upstreams[0].Config.OutputTokens == nil {
		attempt.Request.OutputTokens = 10
	}
	r.histories[attempt.Call] = cmp.Or(r.histories[attempt.Call], &History{})
	next := &sent{rig: r, responded: -1}
	attempt.History, attempt.Caller = r.histories[attempt.Call], next
	next.Attempt, r.sent = attempt, append(r.sent, next)
	r.model.Upstreams[0].Send(at, &next.Attempt)
	return next
}

// send makes a new call at each time, and returns the last.
func (r *rig) send(times ...time.Duration) (last *sent) {
	for _, at := range times {
		last = r.ask(at, Attempt{})
	}
	return last
}

func (r *rig) repeat(at time.Duration, earlier *sent) *sent {
	return r.ask(at, Attempt{Origin: earlier.Origin, Request: earlier.Request, Key: earlier.Key})
}

func (r *rig) leave(at time.Duration, t *sent) {
	r.advance(at)
	t.Abandon(at, policies.TimedOut)
}

// finish lets everything end, checks that every attempt is accounted for, and returns what each caller saw.
func (r *rig) finish() (seen []string) {
	r.t.Helper()
	r.advance(24 * time.Hour)
	require.Len(r.t, r.sent, r.arrived)
	require.Len(r.t, r.ended, r.arrived-r.model.Hanging())
	for _, t := range r.sent {
		seen = append(seen, t.String())
	}
	return seen
}
