package policies

import (
	"time"

	"github.com/drover/drover/internal/conf"
)

// Timeout bounds the layers under it. It passes a deadline down and starts no
// timer of its own. A nil field sets no bound.
type Timeout struct {
	// Total bounds everything under this layer, waits included.
	Total *Duration `json:"total,omitempty"`
	// Connect bounds each attempt's wait for a connection.
	Connect *Duration `json:"connect,omitempty"`
	// FirstToken bounds each attempt's wait for its first content, or for an unstreamed answer.
	FirstToken *Duration `json:"first_token,omitempty"`
	// Idle bounds the gap between two pieces of streamed content. Keep-alives do not count.
	Idle *Duration `json:"idle,omitempty"`
}

// NewTimeout returns the layer that "timeout: total" stands for.
func NewTimeout(total time.Duration) *Timeout { return &Timeout{Total: new(Duration(total))} }

// Kind implements [Layer].
func (*Timeout) Kind() string { return "timeout" }

// bind reads a lone duration as the total.
func (t *Timeout) bind(node *conf.Node) error {
	if node.Kind == conf.Scalar {
		return conf.Bind(node, &t.Total)
	}
	return conf.BindPlain(node, t)
}

// Validate checks the settings.
func (t *Timeout) Validate() error {
	if *t == (Timeout{}) {
		return conf.Problem("", "sets no timeout; write a duration, as in \"timeout: 30s\"")
	}
	bounds := conf.Named[*Duration]{
		{Name: "total", Value: t.Total}, {Name: "connect", Value: t.Connect},
		{Name: "first_token", Value: t.FirstToken}, {Name: "idle", Value: t.Idle},
	}
	for _, bound := range bounds {
		if bound.Value != nil && *bound.Value <= 0 {
			return conf.Problem(bound.Name, "must be above 0; remove it for no timeout")
		}
	}
	return nil
}

// Build implements [Layer].
func (t *Timeout) Build(site *Site) Handler {
	return &timeoutHandler{
		next: site.Next(), total: orForever(t.Total), connect: orForever(t.Connect), firstToken: orForever(t.FirstToken), idle: orForever(t.Idle),
	}
}

type timeoutHandler struct {
	next                             Handler
	total, connect, firstToken, idle time.Duration
}

func (t *timeoutHandler) Do(call *Call) (result Result) {
	outer := call.Deadlines
	call.Deadline = min(outer.Deadline, call.Now()+t.total)
	call.Connect = min(outer.Connect, t.connect)
	call.FirstToken = min(outer.FirstToken, t.firstToken)
	call.Idle = min(outer.Idle, t.idle)
	result = t.next.Do(call)
	call.Deadlines = outer
	return result
}

func orForever(length *Duration) time.Duration {
	if length == nil {
		return Forever
	}
	return bounded(*length)
}

// bounded returns a setting that can be added to a time. Go code may write math.MaxInt64 for no limit.
func bounded(length Duration) time.Duration { return min(length.Std(), Forever) }
