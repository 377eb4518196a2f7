package server

// responses is OpenAI's Responses API. A response has one item: a message, or a call of a tool.
type responses struct{}

const inProgress = "in_progress"

func (responses) status(m *message) string {
	return m.stopReason("completed", "incomplete", "completed")
}

// appendHead starts a response, up to its error. The mock keeps no request, so it echoes no tools or settings.
func (responses) appendHead(b []byte, m *message, status string) []byte {
	b = appendNumber(m.appendID(b, `{"id":"resp_`), `,"object":"response","created_at":`, m.created)
	b = appendText(appendText(b, `,"status":`, status), `,"model":`, m.Model)
	return append(b, `,"instructions":null,"metadata":{},"parallel_tool_calls":true,"temperature":1,"top_p":1,"tool_choice":"auto","tools":[],"error":`...)
}

// noOutput ends a response that has not finished.
const noOutput = `,"incomplete_details":null,"output":[],"usage":null}`

func (r responses) appendCompletion(b []byte, m *message) []byte {
	b = append(r.appendHead(b, m, r.status(m)), `null,"incomplete_details":`...)
	b = append(b, m.stopReason("null", `{"reason":"max_output_tokens"}`, "null")...)
	b = r.appendItem(append(b, `,"output":[`...), m, r.status(m))
	b = appendNumber(b, `],"usage":{"input_tokens":`, m.PromptTokens)
	b = appendNumber(b, `,"input_tokens_details":{"cached_tokens":0},"output_tokens":`, m.OutputTokens)
	return append(appendNumber(b, `,"output_tokens_details":{"reasoning_tokens":0},"total_tokens":`, m.PromptTokens+m.OutputTokens), "}}"...)
}

func (responses) appendItemID(b []byte, m *message, key string) []byte {
	if m.Tool != "" {
		return m.appendID(append(b, key...), `"fc_`)
	}
	return m.appendID(append(b, key...), `"msg_`)
}

const textPart = `{"type":"output_text","annotations":[],"logprobs":[],"text":`

// appendItem leaves the item empty while it is in progress.
func (r responses) appendItem(b []byte, m *message, status string) []byte {
	b = appendText(r.appendItemID(b, m, `{"id":`), `,"status":`, status)
	if m.Tool != "" {
		b = appendText(m.appendID(b, `,"type":"function_call","call_id":"call_`), `,"name":`, m.Tool)
		if status == inProgress {
			return append(b, `,"arguments":""}`...)
		}
		return append(m.appendWhole(b, `,"arguments":`), '}')
	}
	b = append(b, `,"type":"message","role":"assistant","content":[`...)
	if status != inProgress {
		b = append(m.appendWhole(b, textPart), '}')
	}
	return append(b, "]}"...)
}

// appendEvent starts a numbered event, and then appends more.
func (responses) appendEvent(b []byte, m *message, name, more string) []byte {
	m.events++
	return append(appendNumber(appendEvent(b, name), `,"sequence_number":`, m.events-1), more...)
}

// appendItemEvent starts an event about the inside of the item.
func (r responses) appendItemEvent(b []byte, m *message, name string) []byte {
	b = r.appendItemID(r.appendEvent(b, m, name, `,"output_index":0`), m, `,"item_id":`)
	if m.Tool == "" {
		b = append(b, `,"content_index":0`...)
	}
	return b
}

func (r responses) appendStreamStart(b []byte, m *message) []byte {
	for _, name := range []string{"response.created", "response.in_progress"} {
		b = append(r.appendHead(r.appendEvent(b, m, name, `,"response":`), m, inProgress), "null"+noOutput+eventEnd...)
	}
	return b
}

func (r responses) appendChunk(b []byte, m *message, token int64) []byte {
	if token == 0 {
		b = append(r.appendItem(r.appendEvent(b, m, "response.output_item.added", `,"output_index":0,"item":`), m, inProgress), eventEnd...)
	}
	if m.Tool != "" {
		return append(m.appendToken(r.appendItemEvent(b, m, "response.function_call_arguments.delta"), `,"delta":`, token), eventEnd...)
	}
	if token == 0 {
		b = append(r.appendItemEvent(b, m, "response.content_part.added"), `,"part":`+textPart+`""}`+eventEnd...)
	}
	return append(m.appendToken(r.appendItemEvent(b, m, "response.output_text.delta"), `,"logprobs":[],"delta":`, token), eventEnd...)
}

func (responses) appendKeepAlive(b []byte) []byte { return append(b, keepAliveComment...) }

// appendStreamError gives the error both at the top of its event, where the SDKs'
// types have it, and under "error", which is what makes them raise it.
func (r responses) appendStreamError(b []byte, m *message) []byte {
	problem := `"code":"server_error","message":"` + serverError.message + `"`
	b = r.appendEvent(b, m, "error", `,`+problem+`,"param":null,"error":{"type":"server_error",`+problem+`,"param":null}`+eventEnd)
	b = r.appendHead(r.appendEvent(b, m, "response.failed", `,"response":`), m, "failed")
	return append(b, "{"+problem+"}"+noOutput+eventEnd...)
}

func (r responses) appendStreamEnd(b []byte, m *message) []byte {
	if m.Tool != "" {
		b = appendText(r.appendItemEvent(b, m, "response.function_call_arguments.done"), `,"name":`, m.Tool)
		b = append(m.appendWhole(b, `,"arguments":`), eventEnd...)
	} else {
		b = append(m.appendWhole(r.appendItemEvent(b, m, "response.output_text.done"), `,"logprobs":[],"text":`), eventEnd...)
		b = append(m.appendWhole(r.appendItemEvent(b, m, "response.content_part.done"), `,"part":`+textPart), "}"+eventEnd...)
	}
	b = append(r.appendItem(r.appendEvent(b, m, "response.output_item.done", `,"output_index":0,"item":`), m, r.status(m)), eventEnd...)
	return append(r.appendCompletion(r.appendEvent(b, m, "response."+r.status(m), `,"response":`), m), eventEnd...)
}
