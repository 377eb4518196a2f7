package mockupstream

import (
	"net/http"
	"strings"

	"github.com/drover/drover/internal/aiapi"
	"github.com/drover/drover/policies"
)

// Path returns the route at which the API takes attempts. A plain one takes them at any.
func (api API) Path() string {
	switch api {
	case Anthropic:
		return aiapi.Messages.Path
	case Plain:
		return "/"
	}
	return aiapi.Chat.Path
}

// maxModelLength bounds what an attempt keeps of its body while it waits.
const maxModelLength = 16 << 10

// ReadHTTP sets the attempt's Key, Request and Malformed as an upstream with the given API reads
// them. It reports whether a stream is to end with its count of tokens.
func (a *Attempt) ReadHTTP(api API, header http.Header, body []byte) (streamUsage bool) {
	var read aiapi.Request
	if aiapi.Valid(body) {
		read = aiapi.ForPath(api.Path()).ReadRequest(body)
	} else {
		read.PromptTokens = aiapi.CountTokens(body)
	}
	if len(read.Model) > maxModelLength {
		read.Model = strings.Clone(read.Model[:maxModelLength])
	}
	a.Key, a.Malformed = KeyOf(header), api != Plain && (read.Model == "" || !read.HasMessages)
	a.Request = policies.Request{Model: read.Model, Stream: read.Stream, PromptTokens: read.PromptTokens, MaxTokens: read.MaxTokens}
	return read.StreamUsage
}

// KeyOf returns the API key in a request's headers, or "".
func KeyOf(header http.Header) string {
	if key := header["X-Api-Key"]; len(key) > 0 {
		return key[0]
	}
	if values := header["Authorization"]; len(values) > 0 {
		if scheme, key, _ := strings.Cut(values[0], " "); strings.EqualFold(scheme, "Bearer") {
			return strings.TrimSpace(key)
		}
	}
	return ""
}
