package mockupstream

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/drover/drover/internal/aiapi"
	"github.com/drover/drover/internal/jsonexample"
	"github.com/drover/drover/policies"
)

// Path returns the route to which a load sends its attempts. A plain upstream takes them at any.
func (api API) Path() string {
	switch api {
	case Anthropic:
		return aiapi.Messages.Path
	case Responses:
		return aiapi.Responses.Path
	case Plain:
		return "/"
	}
	return aiapi.Chat.Path
}

// Provider returns OpenAI for Responses, since both have the same routes, headers and errors.
func (api API) Provider() API {
	if api == Responses {
		return OpenAI
	}
	return api
}

// Routes returns the routes at which the upstream takes attempts. It is empty for a plain one.
func (api API) Routes() []*aiapi.API {
	switch api {
	case Anthropic:
		return []*aiapi.API{aiapi.Messages}
	case Plain:
		return nil
	}
	return []*aiapi.API{aiapi.Chat, aiapi.Responses, aiapi.Embeddings}
}

const (
	// maxNameLength bounds what an attempt keeps of its body while it waits.
	maxNameLength = 16 << 10
	maxChoices    = 128
)

// Problem says what is wrong with the body of a request. Each is a whole sentence.
type Problem string

const (
	needsMessages Problem = "The body must be a JSON object with a model and messages."
	needsInput    Problem = "The body must be a JSON object with a model and input."
	badEmbeddings Problem = "Embeddings need 1 to 2048 inputs and 1 to 3072 dimensions, and cannot be streamed."
	badChoices    Problem = "The number of choices, n, must be 1 to 128."
	badSchema     Problem = "The mock found no value of up to 64 KB that fits the JSON schema."
)

// Content is what a response is to hold. The model does not read it; the server does.
type Content struct {
	// Problem is "" unless the attempt is Malformed.
	Problem Problem
	// StreamUsage means that a stream is to end with its count of tokens.
	StreamUsage bool
	// Tool is the tool to call, or "".
	Tool string
	// JSON is the tool's arguments, or else the text. It is "" for free text.
	JSON       string
	Embeddings aiapi.EmbeddingRequest
}

// ReadHTTP sets the attempt's Key, Request, Output and Malformed from a request to one of [API.Routes], or to
// aiapi.Unknown, which takes any body. A deployment, which Azure's routes name, replaces the body's model.
func (a *Attempt) ReadHTTP(route *aiapi.API, deployment string, header http.Header, body []byte) (content Content) {
	var read aiapi.Request
	valid := aiapi.Valid(body)
	if valid {
		read = route.ReadRequest(body)
	} else {
		read.PromptTokens = aiapi.CountTokens(body)
	}
	model := cmp.Or(deployment, read.Model)
	if len(model) > maxNameLength {
		model = strings.Clone(model[:maxNameLength])
	}
	a.Key, a.Output = KeyOf(header), OutputShape{}
	a.Request = policies.Request{Model: model, Stream: read.Stream, PromptTokens: read.PromptTokens, MaxTokens: read.MaxTokens}
	content.StreamUsage = read.StreamUsage
	takesInput := route == aiapi.Responses || route == aiapi.Embeddings
	switch {
	case route == aiapi.Unknown:
	case takesInput && (model == "" || !valid):
		content.Problem = needsInput
	case !takesInput && (model == "" || !read.HasMessages):
		content.Problem = needsMessages
	case route == aiapi.Embeddings:
		a.readEmbeddings(body, &content)
	case read.ShapesOutput:
		a.readOutput(route.ReadOutput(body), &content)
	}
	a.Malformed = content.Problem != ""
	return content
}

func (a *Attempt) readEmbeddings(body []byte, content *Content) {
	var ok bool
	a.Output.None = true
	content.Embeddings, ok = aiapi.ReadEmbeddings(body)
	if !ok || a.Request.Stream {
		content.Problem = badEmbeddings
	}
}

func (a *Attempt) readOutput(output aiapi.Output, content *Content) {
	if output.Choices < 0 || output.Choices > maxChoices {
		content.Problem = badChoices
		return
	}
	a.Output.ExtraChoices = uint8(max(output.Choices, 1) - 1)
	content.Tool = strings.Clone(output.Tool[:min(len(output.Tool), maxNameLength)])
	if output.Schema == "" {
		return
	}
	example, err := jsonexample.For(output.Schema)
	if err != nil {
		content.Problem = badSchema
	}
	content.JSON, a.Output.JSONTokens = example, int32(aiapi.CountTokens([]byte(example)))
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
	return header.Get("Api-Key") // Azure's
}
