package aiapi

import (
	"bytes"
	"strings"

	"github.com/tidwall/gjson"
)

// OpenAI's APIs, which many other providers copy.
var (
	Chat = &API{
		Path: "/v1/chat/completions", suffix: "/chat/completions", promptKey: "messages", answerKey: "choices",
		event: chatEvent, finished: chatFinished, usage: chatUsage,
	}
	Responses = &API{
		Path: "/v1/responses", suffix: "/responses", ambiguous: true, promptKey: "input",
		event: responsesEvent, usage: responsesUsage,
	}
	Completions = &API{
		Path: "/v1/completions", suffix: "/v1/completions", ambiguous: true, promptKey: "prompt", answerKey: "choices",
		event: chatEvent, finished: chatFinished, usage: chatUsage,
	}
	Embeddings = &API{
		Path: "/v1/embeddings", suffix: "/embeddings", ambiguous: true, promptKey: "input", answerKey: "data",
		event: chatEvent, usage: chatUsage,
	}
	responsesTokens = tokenCounter("/v1", "/responses/input_tokens")
)

// Azure's routes name a deployment, which takes the place of the model.
var (
	azureChat        = Chat.at("", "/openai/deployments/", "/chat/completions")
	azureCompletions = Completions.at("", "/openai/deployments/", "/completions")
	azureEmbeddings  = Embeddings.at("", "/openai/deployments/", "/embeddings")
)

func chatFinished(data []byte) bool {
	return bytes.Contains(data, []byte(`"finish_reason"`)) && !bytes.Contains(data, []byte(`"finish_reason":null`)) &&
		gjson.GetBytes(data, "choices.0.finish_reason").Str != ""
}

func chatUsage(text []byte) Usage {
	usage := gjson.GetBytes(text, "usage")
	return Usage{Input: sum(usage, "prompt_tokens"), Output: sum(usage, "completion_tokens")}
}

func responsesUsage(text []byte) Usage {
	usage := firstOf(text, "usage", "response.usage")
	return Usage{Input: sum(usage, "input_tokens"), Output: sum(usage, "output_tokens")}
}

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
