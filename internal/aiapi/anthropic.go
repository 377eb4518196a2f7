package aiapi

import "github.com/tidwall/gjson"

// Messages is Anthropic's API.
var Messages = &API{Path: "/v1/messages", suffix: "/v1/messages", ambiguous: true, promptKey: "messages", event: messagesEvent}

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
