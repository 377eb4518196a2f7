package policies

import (
	"sync"
	"time"

	"github.com/drover/drover/internal/conf"
)

// Hedge starts another copy of what is under it while no answer has come. The
// first success, or the first streamed content, wins and the rest are cancelled.
type Hedge struct {
	// After is how long each copy runs before the next one starts.
	After Duration `json:"after"`
	// MaxHedges is the most copies after the first.
	MaxHedges int `json:"max_hedges"`
}

// NewHedge returns a layer that starts one more copy after the given time.
func NewHedge(after time.Duration) *Hedge { return &Hedge{After: Duration(after), MaxHedges: 1} }

// Kind implements [Layer].
func (*Hedge) Kind() string { return "hedge" }

// Validate checks the settings.
func (h *Hedge) Validate() error {
	if h.After <= 0 {
		return conf.Problem("after", "must be set, to a duration above 0; the upstream's p95 is usual")
	}
	return conf.Between("max_hedges", h.MaxHedges, 0, 100)
}

// Build implements [Layer].
func (h *Hedge) Build(site *Site) Handler {
	next := site.Next()
	return HandlerFunc(func(call *Call) Result {
		if call.SendOnce {
			return next.Do(call)
		}
		race := &race{call: call, winner: undecided}
		for hedges := 0; ; hedges++ {
			race.start(next)
			if hedges == h.MaxHedges || !race.outlasts(h.After.Std()) {
				return race.finish()
			}
			site.Emit(Event{Kind: Hedged, At: call.Now()})
		}
	})
}

const undecided = -1

// race is the copies of one call. Only the call's own thread starts and cancels them.
type race struct {
	call *Call

	mu      sync.Mutex
	threads []Env
	ended   []bool // an ended thread may be reused, and must not be cancelled
	running int
	winner  int
	result  Result
}

func (r *race) start(next Handler) {
	r.mu.Lock()
	index := len(r.threads)
	r.threads, r.ended = append(r.threads, nil), append(r.ended, false)
	r.running++
	r.mu.Unlock()
	thread := r.call.Fork(func() bool { return r.claim(index) }, func(fork *Call) { r.end(index, next.Do(fork)) })
	r.mu.Lock()
	defer r.mu.Unlock()
	r.threads[index] = thread
}

func (r *race) claim(index int) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.winner == undecided {
		r.winner = index
		r.call.env.Wake()
	}
	return r.winner == index
}

func (r *race) end(index int, result Result) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.winner == undecided && result.Outcome == OK {
		r.winner = index
	}
	// With no winner the last failure stands, but a refusal does not hide what an upstream said.
	if r.winner == index || r.winner == undecided && (result.Upstream != "" || r.result.Upstream == "") {
		r.result = result
	}
	r.ended[index] = true
	r.running--
	r.call.env.Wake()
}

func (r *race) isOpen() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.winner == undecided && r.running > 0
}

// outlasts reports whether the call is still open after the given time. An answer wins a tie.
func (r *race) outlasts(length time.Duration) bool {
	env := r.call.env
	due := env.Now() + length
	if due >= r.call.Deadline {
		return false
	}
	for r.isOpen() && !env.Cancelled() {
		if env.Now() >= due {
			return r.call.Sleep(0) == WaitElapsed && r.isOpen()
		}
		env.Park(due)
	}
	return false
}

// finish waits for every copy, past the deadline and a cancellation too, which
// [Call.Wait] would not. It leaves a deadline for the copies to meet by
// themselves, so that the layers under it see a timeout.
func (r *race) finish() Result {
	for r.cancelLosers() > 0 {
		r.call.env.Park(Forever)
	}
	return r.result
}

// cancelLosers returns how many copies still run.
func (r *race) cancelLosers() int {
	cancelled := r.call.Cancelled()
	r.mu.Lock()
	defer r.mu.Unlock()
	for i, thread := range r.threads {
		if !r.ended[i] && (cancelled || r.winner != undecided && r.winner != i) {
			thread.Cancel()
		}
	}
	return r.running
}
