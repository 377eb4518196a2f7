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
		hedged := &hedgedCall{call: call, winner: undecided}
		for hedges := 0; ; hedges++ {
			hedged.start(next)
			if hedges == h.MaxHedges || !hedged.isOpenAfter(bounded(h.After)) {
				return hedged.finish()
			}
			hedged.guard(call, func() { site.EmitFor(call, Event{Kind: Hedged, At: call.Now()}) })
			if !hedged.isOpen() {
				return hedged.finish()
			}
		}
	})
}

// The winners that are not a copy.
const (
	undecided = -1
	nobody    = -2
)

// hedgedCall is the copies of one call. Only the call's own thread starts and cancels them.
type hedgedCall struct {
	call *Call

	mu       sync.Mutex
	threads  []Env
	ended    []bool // an ended thread may be reused, and must not be cancelled
	running  int
	winner   int
	result   Result
	panicked any // the first panic, which ends every copy and is raised again on the call's own thread
}

func (h *hedgedCall) start(next Handler) {
	h.mu.Lock()
	index := len(h.threads)
	h.threads, h.ended = append(h.threads, nil), append(h.ended, false)
	h.running++
	h.mu.Unlock()
	thread := h.call.Fork(func() bool { return h.claim(index) }, func(fork *Call) {
		result := Result{Outcome: Cancelled}
		h.guard(fork, func() { result = next.Do(fork) })
		h.end(index, result)
	})
	h.mu.Lock()
	defer h.mu.Unlock()
	h.threads[index] = thread
}

// guard keeps a panic in run for finish. On a copy's own goroutine it would end the process.
func (h *hedgedCall) guard(call *Call, run func()) {
	defer func() {
		if _, onGoroutine := call.env.(*WallEnv); !onGoroutine { // an engine handles the panics of its own threads
			return
		}
		if value := recover(); value != nil {
			h.mu.Lock()
			defer h.mu.Unlock()
			if h.panicked == nil {
				h.panicked, h.winner = value, nobody
			}
		}
	}()
	run()
}

func (h *hedgedCall) claim(index int) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.winner == undecided {
		h.winner = index
		h.call.env.Wake()
	}
	return h.winner == index
}

func (h *hedgedCall) end(index int, result Result) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.winner == undecided && result.Outcome == OK {
		h.winner = index
	}
	// With no winner the last failure stands, but a refusal does not hide what an upstream said.
	if h.winner == index || h.winner == undecided && (result.Upstream != "" || h.result.Upstream == "") {
		h.result = result
	}
	h.ended[index] = true
	h.running--
	h.call.env.Wake()
}

func (h *hedgedCall) isOpen() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.winner == undecided && h.running > 0
}

// isOpenAfter reports whether the call is still open after the given time. An answer wins a tie.
func (h *hedgedCall) isOpenAfter(length time.Duration) bool {
	env := h.call.env
	due := env.Now() + length
	if due >= h.call.Deadline {
		return false
	}
	for h.isOpen() && !env.Cancelled() {
		if env.Now() >= due {
			return h.call.Sleep(0) == WaitElapsed && h.isOpen()
		}
		env.Park(due)
	}
	return false
}

// finish waits for every copy, past the deadline and a cancellation too, which
// [Call.Wait] would not. It leaves a deadline for the copies to meet by
// themselves, so that the layers under it see a timeout.
func (h *hedgedCall) finish() Result {
	for h.cancelLosers() > 0 {
		h.call.env.Park(Forever)
	}
	if h.panicked != nil {
		panic(h.panicked)
	}
	return h.result
}

// cancelLosers returns how many copies still run.
func (h *hedgedCall) cancelLosers() int {
	cancelled := h.call.Cancelled()
	h.mu.Lock()
	defer h.mu.Unlock()
	for i, thread := range h.threads {
		if !h.ended[i] && (cancelled || h.winner != undecided && h.winner != i) {
			thread.Cancel()
		}
	}
	return h.running
}
