package aiwire

import (
	"strings"

	"github.com/tidwall/gjson"
)

// Route is what the path of a POST says about it.
type Route uint8

// The kinds of path.
const (
	NoRoute   Route = iota
	Chat            // an AI route for certain
	WithModel       // one if its body names a model: other APIs send mail to /v1/messages
)

// RouteOf returns the kind of a path, whatever base URL it is under.
func RouteOf(path string) Route {
	switch {
	case strings.HasSuffix(path, "/chat/completions"):
		return Chat
	case strings.HasSuffix(path, "/v1/messages"), strings.HasSuffix(path, "/v1/completions"), strings.HasSuffix(path, "/embeddings"):
		return WithModel
	}
	return NoRoute
}

// Request is what the body of a request asks for.
type Request struct {
	Model        string
	Stream       bool
	PromptTokens int64 // an estimate
	OutputTokens int64 // the most that it allows, or 0 if it does not say
}

// ReadRequest reads a body. Of one that is not a JSON object it knows the size alone.
func ReadRequest(body []byte) Request {
	const mostTokens = 1 << 40
	request := Request{PromptTokens: estimateTokens(body)}
	gjson.ParseBytes(body).ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "model":
			request.Model = strings.Clone(value.Str)
		case "stream":
			request.Stream = value.Type == gjson.True
		case "max_tokens", "max_completion_tokens", "max_output_tokens":
			request.OutputTokens = max(request.OutputTokens, int64(min(max(value.Num, 0), mostTokens)))
		}
		return true
	})
	return request
}

// estimateTokens counts a token for every four bytes. An unbroken run of base64
// is an image or a file, which costs far less than its size: 1,500 at most.
func estimateTokens(body []byte) int64 {
	const bytesPerToken, longestRun = 4, 6000
	var counted, run int64
	for _, b := range body {
		if run++; !isBase64[b] {
			run = 0
		}
		if run <= longestRun {
			counted++
		}
	}
	return (counted + bytesPerToken - 1) / bytesPerToken
}

// isBase64 has the backslash too, since some encoders escape a slash.
var isBase64 = func() (table [256]bool) {
	for _, b := range []byte(`ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/\`) {
		table[b] = true
	}
	return table
}()
