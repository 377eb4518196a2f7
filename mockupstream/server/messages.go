package server

// messages is Anthropic's Messages API. A message has one block: text, or a call of a tool.
type messages struct{}

func (messages) appendHead(b []byte, m *message) []byte {
	return appendText(m.appendID(b, `{"id":"msg_`), `,"type":"message","role":"assistant","model":`, m.Model)
}

func (messages) appendUsage(b []byte, input, output int64) []byte {
	b = appendNumber(b, `,"usage":{"input_tokens":`, input)
	return append(appendNumber(b, `,"cache_creation_input_tokens":0,"cache_read_input_tokens":0,"output_tokens":`, output), "}}"...)
}

func (messages) appendToolUse(b []byte, m *message, input string) []byte {
	b = appendText(m.appendID(b, `{"type":"tool_use","id":"toolu_`), `,"name":`, m.Tool)
	return append(append(append(b, `,"input":`...), input...), '}')
}

func (f messages) appendCompletion(b []byte, m *message) []byte {
	b = append(f.appendHead(b, m), `,"content":[`...)
	switch {
	case m.Tool == "":
		b = append(m.appendWhole(b, `{"type":"text","text":`), '}')
	case m.cut: // the input is an object, so it cannot hold half of one
		b = f.appendToolUse(b, m, "{}")
	default:
		b = f.appendToolUse(b, m, m.JSON)
	}
	return f.appendUsage(f.appendStop(append(b, "],"...), m), m.PromptTokens, m.OutputTokens)
}

func (messages) appendStop(b []byte, m *message) []byte {
	return append(appendText(b, `"stop_reason":`, m.stopReason("end_turn", "max_tokens", "tool_use")), `,"stop_sequence":null`...)
}

func (f messages) appendStreamStart(b []byte, m *message) []byte {
	b = f.appendHead(append(appendEvent(b, "message_start"), `,"message":`...), m)
	b = f.appendUsage(append(b, `,"content":[],"stop_reason":null,"stop_sequence":null`...), m.PromptTokens, 1)
	b = append(appendEvent(append(b, eventEnd...), "content_block_start"), `,"index":0,"content_block":`...)
	if m.Tool == "" {
		b = append(b, `{"type":"text","text":""}`...)
	} else {
		b = f.appendToolUse(b, m, "{}")
	}
	return f.appendKeepAlive(append(b, eventEnd...))
}

func (messages) appendChunk(b []byte, m *message, token int64) []byte {
	delta := `,"index":0,"delta":{"type":"text_delta","text":`
	if m.Tool != "" {
		delta = `,"index":0,"delta":{"type":"input_json_delta","partial_json":`
	}
	return append(m.appendToken(appendEvent(b, "content_block_delta"), delta, token), "}"+eventEnd...)
}

func (messages) appendKeepAlive(b []byte) []byte { return append(appendEvent(b, "ping"), eventEnd...) }

func (messages) appendStreamError(b []byte, _ *message) []byte {
	return append(anthropic{}.appendError(append(b, "event: error\ndata: "...), refusalOf(statusOverloaded, "")), "\n\n"...)
}

func (f messages) appendStreamEnd(b []byte, m *message) []byte {
	b = append(appendEvent(b, "content_block_stop"), `,"index":0`+eventEnd...)
	b = append(appendEvent(b, "message_delta"), `,"delta":{`...)
	b = append(f.appendStop(b, m), '}')
	b = append(f.appendUsage(b, m.PromptTokens, m.OutputTokens), "\n\n"...)
	return append(appendEvent(b, "message_stop"), eventEnd...)
}
