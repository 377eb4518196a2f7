package litellm

import (
	"net/http"

	"github.com/drover/drover/policies"
)

// outcome is a result as LiteLLM sees it, with the mapping of errors that its OpenAI provider has.
type outcome struct {
	policies.Result
	final   bool // a success, or anything else after which nothing more is tried
	status  int  // of the exception; 0 for the router's own, which have none
	retries *int // a count that the exception carries, and that replaces the router's
	sent    bool // it is the answer of an upstream
}

func outcomeOf(call *policies.Call, result policies.Result) outcome {
	o := outcome{Result: result, status: int(result.Outcome), sent: true}
	_, over := call.Over()
	o.final = over || result.Committed || !policies.Matches{policies.AnyFailure}.Has(result)
	switch {
	case result.Outcome == policies.TimedOut:
		o.status = http.StatusRequestTimeout
	case result.Outcome == policies.Network:
		o.status = http.StatusInternalServerError
	case result.Outcome == policies.Quota:
		o.status = http.StatusTooManyRequests
	case !result.Outcome.IsStatus() && !o.final:
		// A layer refused it, as the limit on parallel requests does.
		o.Outcome, o.status, o.sent = http.StatusTooManyRequests, http.StatusTooManyRequests, false
	}
	return o
}

// transient reports whether the status is one that LiteLLM holds to be worth a retry anywhere.
func (o outcome) transient() bool {
	return o.status == http.StatusRequestTimeout || o.status == http.StatusConflict ||
		o.status == http.StatusTooManyRequests || o.status >= http.StatusInternalServerError
}

// errorKinds name the exceptions, as the keys of retry_policy and allowed_fails_policy do.
var errorKinds = map[int]string{
	http.StatusBadRequest: "BadRequestError", http.StatusUnprocessableEntity: "BadRequestError",
	http.StatusUnauthorized: "AuthenticationError", http.StatusNotFound: "NotFoundError",
	http.StatusRequestTimeout: "TimeoutError", http.StatusGatewayTimeout: "TimeoutError",
	http.StatusTooManyRequests: "RateLimitError", http.StatusInternalServerError: "InternalServerError",
	http.StatusBadGateway: "BadGatewayError", http.StatusServiceUnavailable: "ServiceUnavailableError",
}

// lookUp returns a policy's number for this kind of error.
func (o outcome) lookUp(policy map[string]int) (int, bool) {
	n, found := policy[errorKinds[o.status]]
	if !found {
		n, found = policy["Default"]
	}
	return n, found
}
