package mockupstream

import (
	"cmp"
	"encoding/json"
	"net"

	"golang.org/x/net/http/httpguts"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/dist"
	"github.com/drover/drover/internal/ratelimit"
	"github.com/drover/drover/internal/units"
)

// MaxFaults is the most faults that one upstream may list.
const MaxFaults = 200

// Config describes one upstream.
type Config struct {
	// API is the wire format: openai, anthropic, or plain for any path.
	API API `json:"api"`
	// Listen is a fixed host:port, for a gateway to point at. Left out, a free port on loopback is used.
	Listen string `json:"listen,omitempty"`
	// Proxy is the base URL of a real service, which gets the attempts that the faults and the limits let through.
	Proxy ProxyURL `json:"proxy,omitempty"`
	// Replicas each have their own workers, queue, rate limit and policy state. Left out, there is one.
	Replicas *int `json:"replicas,omitempty"`
	// Latency is the time to serve an attempt, up to its first output token.
	Latency dist.Delay `json:"latency"`
	// Network is the one-way delay, drawn for each direction.
	Network dist.Delay `json:"network,omitzero"`
	// PromptDelay is added to the latency for each thousand prompt tokens.
	PromptDelay dist.Delay `json:"prompt_delay,omitzero"`
	// TokenDelay is the time between output tokens, whether or not they are streamed.
	TokenDelay dist.Delay `json:"token_delay,omitzero"`
	// OutputTokens is the length of a response to an outside client or to a targets file. Left out, it is 50, and JSON has its own length.
	OutputTokens *dist.Count `json:"output_tokens,omitempty"`
	// Steps call other upstreams, in order, after the latency and while the attempt holds its worker.
	Steps []Step `json:"steps,omitempty"`
	// Capacity bounds the attempts that are served and that wait.
	Capacity Capacity `json:"capacity,omitzero"`
	// RateLimit answers 429, with a true Retry-After, beyond it.
	RateLimit *ratelimit.Limit `json:"rate_limit,omitempty"`
	// Quota answers 429 insufficient_quota once it is spent.
	Quota *Quota `json:"quota,omitempty"`
	// Conflicts answers 409 if another attempt succeeded while this one was being served.
	Conflicts bool `json:"conflicts,omitempty"`
	// APIKey makes a wrong or missing key a 401.
	APIKey Secret `json:"api_key,omitempty"`
	// Models makes any other model a 404.
	Models []string `json:"models,omitempty"`
	// Price is dollars a million tokens: a number or {input, output}, or either for each model.
	Price Price `json:"price,omitempty"`
	// Faults are injected in this order.
	Faults []Fault `json:"faults,omitempty"`
	// Phases change the share of errors and the latency over time.
	Phases []Phase `json:"phases,omitempty"`
}

// API is a wire format.
type API string

// The wire formats.
const (
	OpenAI    API = "openai"
	Responses API = "responses" // as OpenAI, but a load calls the Responses API
	Anthropic API = "anthropic"
	Plain     API = "plain"
)

// Choices implements conf.Chooser.
func (API) Choices() []string { return []string{"openai", "responses", "anthropic", "plain"} }

// SetDefaults implements conf.Defaulter.
func (c *Config) SetDefaults() { *c = Config{API: OpenAI} }

// Validate checks the rules between keys.
func (c *Config) Validate() error {
	if _, port, err := net.SplitHostPort(c.Listen); c.Listen != "" && (err != nil || port == "") {
		return conf.Problem("listen", "not an address; write it like 127.0.0.1:8080")
	}
	if limit := c.RateLimit; limit != nil {
		if limit.Rate.IsZero() && limit.Tokens.IsZero() {
			return conf.Problem("rate_limit", "limits nothing; give a rate or tokens, as in {rate: 100/s}")
		}
		if err := limit.Check(); err != nil {
			return conf.Under(err, "rate_limit")
		}
	}
	if len(c.Faults) > MaxFaults {
		return conf.Problem("faults", "lists %d faults; the most is %d, so repeat one with every, or use phases", len(c.Faults), MaxFaults)
	}
	if c.OutputTokens != nil && (c.OutputTokens.IsZero() || c.OutputTokens.Mean() > MaxTokens) {
		return conf.Problem("output_tokens", "must be from 1 to %d", MaxTokens)
	}
	return cmp.Or(
		conf.Between("replicas", c.ReplicaCount(), 1, MaxReplicas),
		c.checkSteps(),
		c.checkProxy(),
		conf.Under(c.CheckFaults(c.Faults), "faults"),
		conf.Under(c.Price.check(c.Models), "price"),
		conf.Under(Ascending(c.Phases, func(phase Phase) units.Duration { return phase.At }), "phases"),
	)
}

// Ascending checks that the items of a list come in order of their "at".
func Ascending[T any](items []T, at func(T) units.Duration) error {
	for i := 1; i < len(items); i++ {
		if before := at(items[i-1]); at(items[i]) <= before {
			return conf.Under(conf.Problem("at", "is not after the one before it (%s); list them in order", before), conf.Item(i))
		}
	}
	return nil
}

// Capacity is how much an upstream can do at once.
type Capacity struct {
	// Workers serve at once. Left out, there is no limit.
	Workers *int `json:"workers,omitempty"`
	// Queue wait; beyond that the answer is 503. Left out, there is no limit.
	Queue *int `json:"queue,omitempty"`
	// Order is which waiting attempt gets a free worker: fifo for the oldest, or lifo for the newest.
	Order Order `json:"order,omitempty"`
	// MaxWait answers 503 to an attempt that has waited so long. Left out, there is no limit.
	MaxWait *units.Duration `json:"max_wait,omitempty"`
	// Slowdown is added for each attempt in service when one starts, itself included.
	Slowdown units.Duration `json:"slowdown,omitempty"`
	// DropAbandoned stops work whose caller has left, and cancels its steps.
	DropAbandoned bool `json:"drop_abandoned,omitempty"`
	// Stages change the workers over time.
	Stages []CapacityStage `json:"stages,omitempty"`
}

// Order is the order in which a queue is served.
type Order string

// The orders. Left out, it is FIFO.
const (
	FIFO Order = "fifo"
	LIFO Order = "lifo"
)

// Choices implements conf.Chooser.
func (Order) Choices() []string { return []string{"fifo", "lifo"} }

// CapacityStage is the number of workers from a time on.
type CapacityStage struct {
	At      units.Duration `json:"at" required:"true"`
	Workers int            `json:"workers" required:"true"`
}

// Validate checks the settings.
func (c *Capacity) Validate() error {
	switch last := len(c.Stages) - 1; {
	case c.Workers != nil && *c.Workers < 1:
		return conf.Problem("workers", "must be 1 or more; remove it for no limit")
	case c.Queue != nil && *c.Queue < 0:
		return conf.Problem("queue", "must be 0 or more; remove it for no limit")
	case c.Workers == nil && last < 0 && c.queueKey() != "":
		return conf.Problem(c.queueKey(), "nothing waits while the workers are unlimited; set workers too")
	case c.MaxWait != nil && *c.MaxWait == 0:
		return conf.Problem("max_wait", "must be above 0; for no wait at all, set queue: 0")
	case last >= 0 && c.Stages[last].Workers < 1:
		return conf.Under(conf.Problem("workers", "the last stage needs 1 or more, or the queue never ends"), "stages", conf.Item(last))
	}
	for i, stage := range c.Stages {
		if err := conf.AtLeast("workers", stage.Workers, 0); err != nil {
			return conf.Under(err, "stages", conf.Item(i))
		}
	}
	return conf.Under(Ascending(c.Stages, func(stage CapacityStage) units.Duration { return stage.At }), "stages")
}

// queueKey returns a key about the queue that is set, or "".
func (c *Capacity) queueKey() string {
	switch {
	case c.Queue != nil:
		return "queue"
	case c.MaxWait != nil:
		return "max_wait"
	case c.Order == LIFO:
		return "order"
	}
	return ""
}

// Quota is how much may be used in a whole run. It does not refill.
type Quota struct {
	Requests *int64 `json:"requests,omitempty"`
	Tokens   *int64 `json:"tokens,omitempty"`
}

// Validate checks the settings.
func (q *Quota) Validate() error {
	switch {
	case q.Requests == nil && q.Tokens == nil:
		return conf.Problem("", "limits nothing; give requests or tokens")
	case q.Requests != nil && *q.Requests < 0:
		return conf.AtLeast("requests", *q.Requests, 0)
	case q.Tokens != nil:
		return conf.AtLeast("tokens", *q.Tokens, 0)
	}
	return nil
}

// Phase holds from its time until the next one's.
type Phase struct {
	At units.Duration `json:"at" required:"true"`
	// Errors is the share of attempts that get a 503, besides the faults.
	Errors units.Share `json:"errors,omitempty"`
	// Goodput is the most attempts that succeed. The rest get the 503, and errors then only marks an incident.
	Goodput units.Rate `json:"goodput,omitzero"`
	// Latency takes the place of the upstream's own.
	Latency *dist.Delay `json:"latency,omitempty"`
}

// Secret is a key. It is never written out.
type Secret string

// Redacted stands for a secret in all output.
const Redacted = "[redacted]"

func (Secret) String() string { return Redacted }

// MarshalJSON implements json.Marshaler.
func (Secret) MarshalJSON() ([]byte, error) { return json.Marshal(Redacted) }

// Validate checks that the key can be sent.
func (s Secret) Validate() error {
	if !httpguts.ValidHeaderFieldValue(string(s)) {
		return conf.Problem("", "cannot be sent in a header; write it on one line")
	}
	return nil
}
