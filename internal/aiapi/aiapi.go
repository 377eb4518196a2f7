// Package aiapi describes the AI APIs: their routes, what a request asks for,
// and what a response's body and events mean. It does no I/O. The mock, the
// live engine and the transport all use these descriptions, so they agree.
//
// To add an API, write its [API] value in its provider's file and list it in all.
package aiapi

import "strings"

// API describes one endpoint of a provider.
type API struct {
	// Path is the route under the provider's own host.
	Path string

	suffix    string // how the route ends under any base URL
	ambiguous bool   // other services use this route too, so the request must also name a model
	promptKey string // the key of the request that holds the prompt

	// event classifies the data of a stream event, which is JSON and not an error.
	event func(data []byte) Kind
}

var all = []*API{Chat, Responses, Completions, Embeddings, Messages}

// Unknown reads requests to the routes of no known API, which may still name a model or ask for a stream.
// Its streams may be in the format of any API.
var Unknown = &API{promptKey: "messages", event: anyEvent}

func anyEvent(data []byte) Kind {
	for _, api := range all {
		if kind := api.event(data); kind != Metadata {
			return kind
		}
	}
	return Metadata
}

// ForPath returns the API that a POST to path belongs to, whatever base URL it is under, or [Unknown].
func ForPath(path string) *API {
	for _, api := range all {
		if strings.HasSuffix(path, api.suffix) {
			return api
		}
	}
	return Unknown
}

// Owns reports whether a request to the API's route is really for this API.
// For example, other services send mail to /v1/messages.
func (a *API) Owns(request Request) bool {
	return a != Unknown && (!a.ambiguous || request.Model != "")
}
