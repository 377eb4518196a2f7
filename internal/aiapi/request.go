package aiapi

import (
	"slices"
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
	ShapesOutput bool  // [API.ReadOutput] may find something in it
	HasMessages  bool  // the prompt is a list
	PromptTokens int64 // as [CountTokens] estimates them
	MaxTokens    int64 // the most output that it allows, or 0 if it does not say
}

// ReadRequest reads a body, which it does not validate. Of one that is not a JSON object it knows only the size.
func (a *API) ReadRequest(body []byte) Request {
	const smallBody = 4 << 10
	request := Request{Stream: a.streams, PromptTokens: CountTokens(body)}
	gjson.ParseBytes(body).ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "model":
			request.Model = value.Str
		case "stream":
			request.Stream = a.streams || value.Type == gjson.True
		case "background", "conversation":
			request.Stateful = request.Stateful || a == Responses && value.Type != gjson.False && value.Type != gjson.Null
		case "stream_options":
			request.StreamUsage = value.Get("include_usage").Bool()
		case "max_tokens", "max_completion_tokens", "max_output_tokens":
			request.MaxTokens = max(request.MaxTokens, tokensIn(value))
		case "generationConfig", "generation_config", "inferenceConfig":
			request.MaxTokens = max(request.MaxTokens, sum(value, "maxOutputTokens", "max_output_tokens", "maxTokens"))
		case "tools", "n", "response_format", "text", "output_config", "output_format":
			request.ShapesOutput = true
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

// AlwaysStreams reports whether every response of the API is a stream, though perhaps not one of events.
func (a *API) AlwaysStreams() bool { return a.streams }

// Metered reports whether the API's requests count against a limit on tokens.
func (a *API) Metered() bool { return !a.unmetered }

// WithModel returns the body of a request that asks for another model, and leaves the valid JSON given as it is.
// Where the path names the model, the body changes only if it does too.
func (a *API) WithModel(body []byte, model string) ([]byte, error) {
	if a.modelAfter == "" {
		return sjson.SetBytes(body, "model", model)
	}
	places := gjson.GetManyBytes(body, "model", "generateContentRequest.model")
	places = append(places, gjson.GetBytes(body, "requests.#.model").Array()...)
	places = slices.DeleteFunc(places, func(old gjson.Result) bool { return old.Type != gjson.String })
	slices.SortFunc(places, func(a, b gjson.Result) int { return a.Index - b.Index })
	changed, copied := make([]byte, 0, len(body)), 0
	for _, old := range places {
		// Google's APIs put a collection before the name, as in models/gemini-embedding-001.
		collection := old.Str[:strings.LastIndexByte(old.Str, '/')+1]
		changed = gjson.AppendJSONString(append(changed, body[copied:old.Index]...), collection+model)
		copied = old.Index + len(old.Raw)
	}
	return append(changed, body[copied:]...), nil
}

// CountTokens estimates a token for every four bytes. An unbroken run of base64
// is an image or a file, which costs far less than its size: 1,500 at most.
func CountTokens(body []byte) int64 {
	const bytesPerToken, longestRun = 4, 6000
	counted := len(body)
	for start := 0; start+longestRun < len(body); {
		// Looking back from where a long run would have to reach skips nearly all of a prose text.
		end := start + longestRun
		first := end + 1
		for first > start && isBase64[body[first-1]] {
			first--
		}
		if first > start {
			start = first
			continue
		}
		for ; end < len(body) && isBase64[body[end]]; end++ {
			counted--
		}
		start = end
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
