package server

// chat is OpenAI's chat completions API.
type chat struct{}

func (chat) appendHead(b []byte, m *message, object string) []byte {
	b = append(append(m.appendID(b, `{"id":"chatcmpl-`), `,"object":"`...), object...)
	return append(appendText(appendNumber(b, `","created":`, m.created), `,"model":`, m.Model), `,"choices":[`...)
}

func (chat) appendUsage(b []byte, m *message) []byte {
	b = appendNumber(b, `],"usage":{"prompt_tokens":`, m.PromptTokens)
	b = appendNumber(b, `,"completion_tokens":`, m.choices*m.OutputTokens)
	return append(appendNumber(b, `,"total_tokens":`, m.PromptTokens+m.choices*m.OutputTokens), "}}"...)
}

func (chat) finishReason(m *message) string {
	return m.stopReason(`"stop"`, `"length"`, `"tool_calls"`)
}

// appendCall starts a tool call, up to its arguments.
func (chat) appendCall(b []byte, m *message, before string) []byte {
	b = m.appendID(append(b, before...), `"id":"call_`)
	return append(appendText(b, `,"type":"function","function":{"name":`, m.Tool), `,"arguments":`...)
}

func (c chat) appendCompletion(b []byte, m *message) []byte {
	b = c.appendHead(b, m, "chat.completion")
	for choice := range m.choices {
		if choice > 0 {
			b = append(b, ',')
		}
		b = append(appendNumber(b, `{"index":`, choice), `,"message":{"role":"assistant","content":`...)
		if m.Tool == "" {
			b = m.appendWhole(b, "")
		} else {
			b = append(m.appendWhole(c.appendCall(b, m, `null,"tool_calls":[{`), ""), "}}]"...)
		}
		b = append(append(append(b, `,"refusal":null},"logprobs":null,"finish_reason":`...), c.finishReason(m)...), '}')
	}
	return c.appendUsage(b, m)
}

// appendDeltas appends a chunk for each choice, in which delta writes the object of that name.
func (c chat) appendDeltas(b []byte, m *message, finishReason string, delta func([]byte) []byte) []byte {
	for choice := range m.choices {
		b = appendNumber(c.appendHead(append(b, "data: "...), m, "chat.completion.chunk"), `{"index":`, choice)
		b = append(append(delta(append(b, `,"delta":`...)), `,"finish_reason":`...), finishReason...)
		if m.StreamUsage {
			b = append(b, "}],\"usage\":null}\n\n"...)
		} else {
			b = append(b, "}]}\n\n"...)
		}
	}
	return b
}

func (c chat) appendStreamStart(b []byte, m *message) []byte {
	return c.appendDeltas(b, m, "null", func(b []byte) []byte {
		if m.Tool != "" {
			return append(b, `{"role":"assistant","content":null}`...)
		}
		return append(b, `{"role":"assistant","content":""}`...)
	})
}

// appendChunk names a tool with the first token, not before, since its name is content.
func (c chat) appendChunk(b []byte, m *message, token int64) []byte {
	return c.appendDeltas(b, m, "null", func(b []byte) []byte {
		switch {
		case m.Tool == "":
			return append(m.appendToken(b, `{"content":`, token), '}')
		case token == 0:
			b = c.appendCall(b, m, `{"tool_calls":[{"index":0,`)
		default:
			b = append(b, `{"tool_calls":[{"index":0,"function":{"arguments":`...)
		}
		return append(m.appendToken(b, "", token), "}}]}"...)
	})
}

const keepAliveComment = ": keep-alive\n\n"

func (chat) appendKeepAlive(b []byte) []byte { return append(b, keepAliveComment...) }

const chatDone = "data: [DONE]\n\n"

func (chat) appendStreamError(b []byte, _ *message) []byte {
	return append(openAI{}.appendError(append(b, "data: "...), serverError), "\n\n"+chatDone...)
}

func (c chat) appendStreamEnd(b []byte, m *message) []byte {
	b = c.appendDeltas(b, m, c.finishReason(m), func(b []byte) []byte { return append(b, "{}"...) })
	if m.StreamUsage {
		b = append(c.appendUsage(c.appendHead(append(b, "data: "...), m, "chat.completion.chunk"), m), "\n\n"...)
	}
	return append(b, chatDone...)
}
