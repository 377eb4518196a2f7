package policies

import (
	"cmp"
	"sync"
	"time"

	"github.com/drover/drover/internal/conf"
)

// Throttle refuses a share of calls once the upstream accepts too few, so that
// about K times as many are sent as are accepted. Start from [NewThrottle].
type Throttle struct {
	// K is how many calls may be sent for each that is accepted. Lower is stricter.
	K float64 `json:"k"`
	// Window is how long results are remembered.
	Window Duration `json:"window"`
	// FailOn lists what counts as not accepted. Any other answer is accepted.
	FailOn Matches `json:"fail_on"`
	// Shared gives the whole fleet one count.
	Shared bool `json:"shared,omitempty"`
}

// NewThrottle returns the defaults: twice what was accepted in the last 2 minutes.
func NewThrottle() *Throttle {
	return &Throttle{K: 2, Window: Duration(2 * time.Minute), FailOn: Transient()}
}

// Kind implements [Layer].
func (*Throttle) Kind() string { return "throttle" }

// Validate checks the settings.
func (t *Throttle) Validate() error {
	if len(t.FailOn) == 0 {
		return conf.Problem("fail_on", "lists no failure; remove it for the usual ones")
	}
	return cmp.Or(conf.Between("k", t.K, 1, 1000), conf.AtLeast("window", t.Window, Duration(time.Millisecond)))
}

// Build implements [Layer].
func (t *Throttle) Build(site *Site) Handler {
	history := State(site, t.Shared, func() *acceptance {
		return &acceptance{window: t.Window, recent: Window{Length: t.Window}.newSlidingWindow()}
	})
	next := site.Next()
	return HandlerFunc(func(call *Call) Result {
		if odds := history.refusalOdds(call, t.K); odds > 0 && call.Random(site) < odds {
			history.add(call, true)
			return site.Refuse(call, Throttled)
		}
		// A call counts when it ends; counting it sooner would throttle a burst at a healthy upstream.
		result := next.Do(call)
		if failed := t.FailOn.Has(result); failed || result.Outcome == OK || result.Outcome.IsStatus() {
			history.add(call, failed)
		}
		return result
	})
}

type acceptance struct {
	window Duration

	mu     sync.Mutex
	recent slidingWindow
}

// Reconfigure implements [Reconfigurer]. A window of another length starts empty.
func (a *acceptance) Reconfigure(layer Layer) bool { return a.window == layer.(*Throttle).Window }

func (a *acceptance) add(call *Call, failed bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.recent.add(call.Now(), failed)
}

func (a *acceptance) refusalOdds(call *Call, k float64) float64 {
	a.mu.Lock()
	defer a.mu.Unlock()
	total := a.recent.total(call.Now())
	calls, accepted := float64(total.calls), float64(total.calls-total.failures)
	return (calls - k*accepted) / (calls + 1)
}
