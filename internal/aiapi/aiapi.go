// Package aiapi describes the AI APIs: their routes, what a request asks for,
// and what a response's body and events mean. It does no I/O. The mock, the
// live engine and the transport all use these descriptions, so they agree.
//
// To add an API, write its [API] value in its provider's file and list it in all.
package aiapi

import (
	"net/url"
	"strings"
)

// API describes one endpoint of a provider.
type API struct {
	// Path is the route under the provider's own host. {model} stands for the model's name.
	Path string

	suffix     string // how the route ends under any base URL
	modelAfter string // what comes before the model, if the route names it just before the suffix
	ambiguous  bool   // other services use this route too, so the request must also name a model
	streams    bool   // the route itself asks for a stream
	unmetered  bool   // it uses no tokens
	promptKey  string // the key of the request that holds the prompt
	answerKey  string // the key of a list that is never empty in a good response

	// event classifies the data of a stream event, which is JSON and not an error.
	event func(data []byte) Kind
	// finished, if not nil, reports whether an event says why the answer ended.
	finished func(data []byte) bool
	// usage reads the counts of tokens in a body or an event.
	usage func(text []byte) Usage
}

// all lists each route before any other that its paths would match too.
var all = []*API{
	azureChat, azureCompletions, azureEmbeddings,
	Chat, Responses, Completions, Embeddings, responsesTokens, Messages, messagesTokens,
	gemini, geminiStream, geminiTokens, geminiEmbedding, geminiEmbeddings, vertexTokens, vertex, vertexStream,
	bedrockConverse, bedrockConverseStream, bedrockInvoke, bedrockInvokeStream, bedrockTokens,
}

// Unknown reads requests to the routes of no known API, which may still name a model or ask for a stream.
// Its streams may be in the format of any API.
var Unknown = &API{promptKey: "messages", event: anyEvent, finished: chatFinished, usage: anyUsage}

// at returns the same API on a route that has the model between before and suffix.
func (a API) at(prefix, before, suffix string) *API {
	a.Path, a.modelAfter, a.suffix = prefix+before+"{model}"+suffix, before, suffix
	return &a
}

// streamed returns the same API for a route that always streams.
func (a API) streamed() *API {
	a.streams = true
	return &a
}

func anyEvent(data []byte) Kind {
	for _, event := range []func([]byte) Kind{chatEvent, responsesEvent, messagesEvent, geminiEvent} {
		if kind := event(data); kind != Metadata {
			return kind
		}
	}
	return Metadata
}

// ForPath returns the API that a POST to an escaped path belongs to, whatever base URL it is under, or [Unknown].
func ForPath(path string) *API {
	for _, api := range all {
		if strings.HasSuffix(path, api.suffix) && (api.modelAfter == "" || api.ModelIn(path) != "") {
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

// ModelIn returns the model that an escaped path of this API names, or "".
func (a *API) ModelIn(path string) string {
	if a.modelAfter == "" {
		return ""
	}
	before, escaped := a.splitAtModel(path)
	model, err := url.PathUnescape(escaped)
	if err != nil || !strings.HasSuffix(before, a.modelAfter) {
		return ""
	}
	return model
}

// PathWithModel returns an escaped path that asks for another model, if this API keeps the model there.
func (a *API) PathWithModel(path, model string) string {
	if a.modelAfter == "" {
		return path
	}
	before, _ := a.splitAtModel(path)
	return before + url.PathEscape(model) + a.suffix
}

func (a *API) splitAtModel(path string) (before, model string) {
	path = strings.TrimSuffix(path, a.suffix)
	start := strings.LastIndexByte(path, '/') + 1
	return path[:start], path[start:]
}
