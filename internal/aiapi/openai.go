package aiapi

import (
	"strings"

	"github.com/tidwall/gjson"
)

// OpenAI's APIs, which many other providers copy.
var (
	Chat        = &API{Path: "/v1/chat/completions", suffix: "/chat/completions", promptKey: "messages", event: chatEvent}
	Responses   = &API{Path: "/v1/responses", suffix: "/responses", ambiguous: true, promptKey: "input", event: responsesEvent}
	Completions = &API{Path: "/v1/completions", suffix: "/v1/completions", ambiguous: true, promptKey: "prompt", event: chatEvent}
	Embeddings  = &API{Path: "/v1/embeddings", suffix: "/embeddings", ambiguous: true, promptKey: "input", event: chatEvent}
)

func chatEvent(data []byte) Kind {
	kind := Metadata
	gjson.GetBytes(data, "choices").ForEach(func(_, choice gjson.Result) bool {
		if hasContent(choice.Get("delta"), "role") || choice.Get("text").Str != "" {
			kind = Content
		}
		return kind != Content
	})
	return kind
}

func responsesEvent(data []byte) Kind {
	name := gjson.GetBytes(data, "type").Str
	switch name {
	case "response.completed", "response.incomplete":
		return End
	case "response.failed", "error":
		return Failure
	case "response.output_item.done", "response.image_generation_call.partial_image":
		return Content
	}
	if strings.HasPrefix(name, "response.") && strings.HasSuffix(name, ".delta") && gjson.GetBytes(data, "delta").String() != "" {
		return Content
	}
	return Metadata
}
