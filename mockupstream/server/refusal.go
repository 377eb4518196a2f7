package server

import (
	"cmp"
	"net/http"

	"github.com/drover/drover/mockupstream"
)

// The codes of refusals that never reach the model.
const (
	unknownRouteCode = "unknown_url"
	tooLargeCode     = "request_too_large"
	noRoomCode       = "mock_is_full"
)

var explanations = map[string]string{
	mockupstream.BadKeyCode:        "The API key is missing or wrong.",
	mockupstream.BadBodyCode:       "The body must be a JSON object.",
	mockupstream.UnknownModelCode:  "There is no such model.",
	mockupstream.RequestLimitCode:  "The rate limit on requests has been reached.",
	mockupstream.TokenLimitCode:    "The rate limit on tokens has been reached.",
	mockupstream.OverloadedCode:    "Every worker is busy and the queue is full.",
	mockupstream.WriteConflictCode: "Another request succeeded while this one was being served.",
	mockupstream.QuotaCode:         "The quota is spent.",
	unknownRouteCode:               "There is no such route.",
	noRoomCode:                     "The mock is reading too many large requests at once.",
}

// refusal is what an error's body is made from.
type refusal struct {
	status        int
	code, message string
}

func refusalOf(status int, code string) refusal {
	return refusal{status, code, cmp.Or(explanations[code], http.StatusText(status), "Overloaded")}
}

// refuse answers a request that never becomes an attempt.
func (e *endpoint) refuse(status int, code string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		e.countUnserved(r, status)
		e.writeRefusal(w, refusalOf(status, code))
	}
}

func (e *endpoint) writeRefusal(w http.ResponseWriter, why refusal) {
	writeJSON(w, why.status, e.provider.appendError(nil, why))
}

// serverError is what a fault puts in a body or a stream whose status is 200.
var serverError = refusalOf(http.StatusInternalServerError, "")
