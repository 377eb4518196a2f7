package aiapi

import "github.com/tidwall/gjson"

// OpenAI's APIs, which many other providers copy.
var (
	Chat        = &API{Path: "/v1/chat/completions", suffix: "/chat/completions", promptKey: "messages", event: chatEvent}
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
