package aiapi

import (
	"bytes"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// Gemini's APIs, which Vertex AI serves too.
var (
	gemini = API{
		promptKey: "contents", answerKey: "candidates", event: geminiEvent, finished: geminiFinished, usage: geminiUsage,
	}.at("/v1beta", "/models/", ":generateContent")
	geminiStream     = gemini.at("/v1beta", "/models/", ":streamGenerateContent").streamed()
	geminiEmbedding  = gemini.at("/v1beta", "/models/", ":embedContent")
	geminiEmbeddings = gemini.at("/v1beta", "/models/", ":batchEmbedContents")
	geminiTokens     = messagesTokens.at("/v1beta", "/models/", ":countTokens")
)

// IsGemini reports whether the route is one of Gemini's.
func (a *API) IsGemini() bool {
	return a == gemini || a == geminiStream || a == geminiEmbedding || a == geminiEmbeddings || a == geminiTokens
}

// Vertex AI serves other publishers' models in those publishers' own formats.
const vertexPublisher = "/v1/projects/p/locations/l/publishers/anthropic"

var (
	vertex       = Unknown.at(vertexPublisher, "/models/", ":rawPredict")
	vertexStream = Unknown.at(vertexPublisher, "/models/", ":streamRawPredict")
	vertexTokens = tokenCounter(vertexPublisher, "/models/count-tokens:rawPredict")
)

// FormatAt returns the API whose format the responses at a path of this API have. Only on Vertex AI is that another.
func (a *API) FormatAt(path string) *API {
	if (a == vertex || a == vertexStream) && strings.Contains(path, "/publishers/anthropic/") {
		return Messages
	}
	return a
}

func geminiEvent(data []byte) Kind {
	for _, candidate := range gjson.GetBytes(data, "candidates").Array() {
		if slices.ContainsFunc(candidate.Get("content.parts").Array(), func(part gjson.Result) bool { return hasContent(part, "") }) {
			return Content
		}
	}
	return Metadata
}

// geminiFinished is the only sign of a whole stream, since Gemini has no end marker.
func geminiFinished(data []byte) bool {
	return bytes.Contains(data, []byte(`"finishReason"`)) && gjson.GetBytes(data, "candidates.0.finishReason").Str != "" || isBlocked(data)
}

// isBlocked reports whether Gemini declined the prompt, which is a whole answer with no candidates.
func isBlocked(text []byte) bool {
	return bytes.Contains(text, []byte(`"blockReason"`)) && gjson.GetBytes(text, "promptFeedback.blockReason").Str != ""
}

func geminiUsage(text []byte) Usage {
	usage := gjson.GetBytes(text, "usageMetadata")
	return Usage{Input: sum(usage, "promptTokenCount"), Output: sum(usage, "candidatesTokenCount", "thoughtsTokenCount")}
}

// googleDetails returns the details of an error. A route that streams JSON puts the error in a list.
func googleDetails(body []byte) []gjson.Result {
	return firstOf(body, "error.details", "0.error.details").Array()
}

// RetryDelay returns the wait that the body of one of Google's errors asks for.
func RetryDelay(body []byte) (time.Duration, bool) {
	for _, detail := range googleDetails(body) {
		if delay, err := time.ParseDuration(detail.Get("retryDelay").Str); err == nil && delay >= 0 {
			return delay, true
		}
	}
	return 0, false
}

func spentDailyQuota(body []byte) bool {
	for _, detail := range googleDetails(body) {
		for _, violation := range detail.Get("violations").Array() {
			if strings.Contains(violation.Get("quotaId").Str, "PerDay") {
				return true
			}
		}
	}
	return false
}
