package aiapi

import (
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

// Request is what the body of a request asks for.
type Request struct {
	Model        string
	Stream       bool
	StreamUsage  bool  // the stream is to end with its count of tokens
	Stateful     bool  // it starts a job or adds to a conversation, so it must not be sent twice
	HasMessages  bool  // the prompt is a list
	PromptTokens int64 // as [CountTokens] estimates them
	MaxTokens    int64 // the most output that it allows, or 0 if it does not say
}

// ReadRequest reads a body, which it does not validate. Of one that is not a JSON object it knows only the size.
func (a *API) ReadRequest(body []byte) Request {
	const mostTokens, smallBody = 1 << 40, 4 << 10
	request := Request{PromptTokens: CountTokens(body)}
	gjson.ParseBytes(body).ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "model":
			request.Model = value.Str
		case "stream":
			request.Stream = value.Type == gjson.True
		case "background", "conversation":
			request.Stateful = request.Stateful || a == Responses && value.Type != gjson.False && value.Type != gjson.Null
		case "stream_options":
			request.StreamUsage = value.Get("include_usage").Bool()
		case "max_tokens", "max_completion_tokens", "max_output_tokens":
			request.MaxTokens = max(request.MaxTokens, int64(min(max(value.Num, 0), mostTokens)))
		case a.promptKey:
			request.HasMessages = value.IsArray()
		}
		return true
	})
	if len(body) > smallBody {
		// The name points into a copy of the body, and would keep all of it in memory.
		request.Model = strings.Clone(request.Model)
	}
	return request
}

// WithModel returns a copy of a request's body that asks for another model.
func (a *API) WithModel(body []byte, model string) ([]byte, error) {
	return sjson.SetBytes(body, "model", model)
}

// CountTokens estimates a token for every four bytes. An unbroken run of base64
// is an image or a file, which costs far less than its size: 1,500 at most.
func CountTokens(body []byte) int64 {
	const bytesPerToken, longestRun = 4, 6000
	counted := len(body)
	if len(body) > longestRun {
		run := 0
		for _, b := range body {
			run++
			if !isBase64[b] {
				run = 0
			} else if run > longestRun {
				counted--
			}
		}
	}
	return int64(counted+bytesPerToken-1) / bytesPerToken
}

// isBase64 has the backslash too, since some encoders escape a slash.
var isBase64 = func() (table [256]bool) {
	for _, b := range []byte(`ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/\`) {
		table[b] = true
	}
	return table
}()
