package mockupstream

import (
	"cmp"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/agenda"
	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/policies"
	"github.com/drover/drover/reports/metrics"
)

const ms = time.Millisecond

// rig drives one upstream in virtual time. Its methods are called in order of time.
type rig struct {
	t         *testing.T
	plans     agenda.Agenda
	model     *Model
	now       time.Duration
	calls     uint64
	trips     []*trip
	arrived   int
	ended     []metrics.Attempt
	deepest   int
	histories map[uint64]*History
}

// trip is one attempt as its caller sees it.
type trip struct {
	Exchange
	rig      *rig
	answered time.Duration // -1 until then
}

func (t *trip) Answered() {
	require.Negative(t.rig.t, t.answered, "answered twice")
	t.answered = t.rig.now
}

// String is the outcome and its time, such as "503 at 20ms".
func (t *trip) String() string {
	if t.answered < 0 {
		return "no answer"
	}
	return fmt.Sprintf("%s at %s", t.Answer.Outcome, t.answered)
}

func newRig(t *testing.T, config string) *rig { return seededRig(t, config, 1) }

func seededRig(t *testing.T, config string, seed uint64) *rig {
	t.Helper()
	node, err := conf.Parse("test", []byte("primary: {"+config+"}"))
	require.NoError(t, err)
	var configs conf.Named[Config]
	require.NoError(t, conf.Bind(node, &configs))
	r := &rig{t: t, histories: map[uint64]*History{}}
	r.model = NewModel(configs, seed, &r.plans, r)
	return r
}

func (r *rig) AttemptArrived(*metrics.Attempt)                { r.arrived++ }
func (r *rig) AttemptEnded(attempt *metrics.Attempt)          { r.ended = append(r.ended, *attempt) }
func (r *rig) QueueChanged(_ int, _ time.Duration, depth int) { r.deepest = max(r.deepest, depth) }

func (r *rig) advance(to time.Duration) {
	for r.plans.Next() <= to {
		r.now = r.plans.Next()
		r.plans.FireThrough(r.now)
	}
	r.now = to
}

// ask sends a question, which is a new call of 100 and 10 tokens unless it says otherwise.
func (r *rig) ask(at time.Duration, question Question) *trip {
	r.advance(at)
	r.calls++
	question.Call = cmp.Or(question.Call, r.calls)
	question.Request.PromptTokens, question.Request.OutputTokens = cmp.Or(question.Request.PromptTokens, 100), 10
	r.histories[question.Call] = cmp.Or(r.histories[question.Call], &History{})
	next := &trip{rig: r, answered: -1}
	question.History, question.Caller = r.histories[question.Call], next
	next.Question, r.trips = question, append(r.trips, next)
	r.model.Upstreams[0].Send(at, &next.Exchange)
	return next
}

// send makes a new call at each time, and returns the last.
func (r *rig) send(times ...time.Duration) (last *trip) {
	for _, at := range times {
		last = r.ask(at, Question{})
	}
	return last
}

func (r *rig) repeat(at time.Duration, earlier *trip) *trip { return r.ask(at, earlier.Question) }

func (r *rig) leave(at time.Duration, t *trip) {
	r.advance(at)
	t.Leave(at, policies.TimedOut)
}

// finish lets everything end, checks that every attempt is accounted for, and returns what each caller saw.
func (r *rig) finish() (seen []string) {
	r.t.Helper()
	r.advance(24 * time.Hour)
	require.Len(r.t, r.trips, r.arrived)
	require.Len(r.t, r.ended, r.arrived-r.model.Hanging())
	for _, t := range r.trips {
		seen = append(seen, t.String())
	}
	return seen
}
