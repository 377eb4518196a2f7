package live

import (
	"errors"
	"net/http"
	"sync"

	"github.com/drover/drover/policies"
)

// Client is a layer that sends attempts through a RoundTripper of your own,
// with whatever retries and breakers it has. It runs in the live engine only.
type Client struct {
	// New makes the RoundTripper of one client of the fleet, for one run. It is called from any goroutine.
	New func() http.RoundTripper `json:"-"`
	// Classify, if set, names an error of the RoundTripper, such as policies.BreakerOpen for a refusal by
	// its breaker. An error for which it returns policies.OK is a timeout or a network failure, as without it.
	Classify func(error) policies.Outcome `json:"-"`
}

// throughClient is the Via of the attempts under a Client.
const throughClient = "client"

// Kind implements policies.Layer.
func (*Client) Kind() string { return "client" }

// Validate checks the settings.
func (c *Client) Validate() error {
	if c.New == nil {
		return errors.New("has no function that makes its RoundTripper; give one")
	}
	return nil
}

// Branches implements policies.Router.
func (*Client) Branches() []policies.Branch {
	return []policies.Branch{{Target: policies.Target{Via: throughClient}}}
}

// Build implements policies.Layer.
func (c *Client) Build(site *policies.Site) policies.Handler {
	next := site.Branches()[0]
	// It is made at the first call, so that the fleet is not locked meanwhile.
	own := sync.OnceValue(func() *ownClient { return &ownClient{c.New(), c.Classify} })
	return policies.HandlerFunc(func(call *policies.Call) policies.Result {
		outer := driverOf(call)
		call.Driver = &driver{call: outer.call, client: own()}
		defer func() { call.Driver = outer }()
		return next.Do(call)
	})
}

// ownClient is a [Client] as one client of the fleet has it.
type ownClient struct {
	transport http.RoundTripper
	classify  func(error) policies.Outcome
}

// outcomeOf returns policies.OK for an error that has no name of its own.
func (c *ownClient) outcomeOf(err error) policies.Outcome {
	if c.classify != nil {
		if outcome := c.classify(err); outcome != policies.OK && outcome < policies.OutcomeCount {
			return outcome
		}
	}
	if ours, ok := errors.AsType[*policies.Error](err); ok {
		return ours.Outcome
	}
	return policies.OK
}
