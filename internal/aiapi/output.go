package aiapi

import (
	"cmp"
	"slices"

	"github.com/tidwall/gjson"
)

// Output is the form that a request wants its response to take. The zero value is one text.
type Output struct {
	// Choices is the number of alternatives, or 0 if the request does not say.
	Choices int64
	// Tool names the tool to call, or is "".
	Tool string
	// Schema is the JSON Schema of the tool's arguments, or else of the text. It is "" for free text.
	Schema string
}

// anyObject is the schema of JSON mode, and of a tool that states none.
const anyObject = `{"type":"object"}`

// ReadOutput reads a valid body of [Chat], [Responses] or [Messages].
//
// A model may or may not call a tool that it is offered. This one calls the first, unless the
// request names another, and does not call again once a tool has answered, so an agent's loop ends.
func (a *API) ReadOutput(body []byte) Output {
	request := gjson.ParseBytes(body).Map() // one pass, since most of a body is its prompt
	var output Output
	if a == Chat {
		output.Choices = request["n"].Int()
	}
	if tool, ok := a.toolToCall(request); ok {
		output.Tool = tool.Get("name").Str
		output.Schema = cmp.Or(rawObject(tool.Get("parameters")), rawObject(tool.Get("input_schema")), anyObject)
		return output
	}
	for _, format := range []gjson.Result{
		request["response_format"], request["text"].Get("format"), request["output_config"].Get("format"), request["output_format"],
	} {
		switch format.Get("type").Str {
		case "json_object":
			output.Schema = anyObject
		case "json_schema":
			output.Schema = cmp.Or(rawObject(format.Get("json_schema.schema")), rawObject(format.Get("schema")), anyObject)
		}
	}
	return output
}

func rawObject(value gjson.Result) string {
	if value.IsObject() {
		return value.Raw
	}
	return ""
}

// function unwraps a tool, a call or a choice of one. Chat alone nests them.
func function(value gjson.Result) gjson.Result {
	if nested := value.Get("function"); nested.IsObject() {
		return nested
	}
	return value
}

func (a *API) toolToCall(request map[string]gjson.Result) (tool gjson.Result, ok bool) {
	tools, choice := request["tools"], request["tool_choice"]
	if !tools.IsArray() || choice.Str == "none" || choice.Get("type").Str == "none" {
		return tool, false
	}
	forced := function(choice).Get("name").Str
	// An answer to a call that only the server remembers may be the forced tool's.
	if called, answered := toolsOfTurn(request[a.promptKey]); answered && (forced == "" || len(called) == 0 || slices.Contains(called, forced)) {
		return tool, false
	}
	wanted := cmp.Or(forced, choice.Get("allowed_tools.tools.0.function.name").Str, choice.Get("tools.0.name").Str)
	tools.ForEach(func(_, offered gjson.Result) bool {
		tool = function(offered)
		// The other tools are built in, and the provider runs them itself.
		isFunction := offered.Get("type").Str == "function" || offered.Get("input_schema").Exists()
		name := tool.Get("name").Str
		ok = isFunction && name != "" && (wanted == "" || name == wanted)
		return !ok
	})
	return tool, ok
}

// toolsOfTurn returns the tools that have been called since the user last spoke, and whether any has answered.
func toolsOfTurn(prompt gjson.Result) (called []string, answered bool) {
	for _, item := range slices.Backward(prompt.Array()) {
		role := item.Get("role").Str
		isAnswer := role == "tool"
		for _, part := range slices.Concat([]gjson.Result{item}, item.Get("content").Array(), item.Get("tool_calls").Array()) {
			switch part.Get("type").Str {
			case "function", "function_call", "tool_use":
				called = append(called, function(part).Get("name").Str)
			case "function_call_output", "tool_result":
				isAnswer = true
			}
		}
		if role == "user" && !isAnswer {
			break
		}
		answered = answered || isAnswer
	}
	return called, answered
}
