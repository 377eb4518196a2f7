package aiapi

import "github.com/tidwall/gjson"

// Messages is Anthropic's API.
var Messages = &API{
	Path: "/v1/messages", suffix: "/v1/messages", ambiguous: true, promptKey: "messages", event: messagesEvent, usage: messagesUsage,
}

var messagesTokens = tokenCounter("/v1", "/messages/count_tokens")

// messagesUsage adds the cached tokens, which Anthropic leaves out of input_tokens.
func messagesUsage(text []byte) Usage {
	usage := firstOf(text, "usage", "message.usage")
	return Usage{Input: sum(usage, "input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"), Output: sum(usage, "output_tokens")}
}

func messagesEvent(data []byte) Kind {
	switch gjson.GetBytes(data, "type").Str {
	case "message_stop":
		return End
	case "content_block_delta":
		if hasContent(gjson.GetBytes(data, "delta"), "type") {
			return Content
		}
	}
	return Metadata
}
