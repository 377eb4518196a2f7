package server

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/drover/drover/mockupstream"
	"github.com/drover/drover/policies"
)

// message is what a response is made from.
type message struct {
	policies.Request
	mockupstream.Content
	id      uint64 // differs even between the requests of one call, since frameworks merge messages that have one id
	created int64
	choices int64
	cut     bool // it stopped at max_tokens

	characters []rune // of the JSON, for a stream
	events     int64  // that the stream has had
}

// word is one token of free text.
const word = "moo "

var manyWords = strings.Repeat(word, 256)

// fitJSON cuts the JSON short if the response is, and prepares it for a stream.
func (m *message) fitJSON() {
	if m.JSON == "" || !m.Stream && !m.cut {
		return
	}
	text := []rune(m.JSON)
	// Spaces give every token of a stream something to carry. Some clients stop reading at the closing bracket.
	if missing := int(m.OutputTokens) - len(text); m.Stream && missing > 0 {
		at := len(text)
		if last := text[at-1]; last == '}' || last == ']' {
			at--
		}
		text = slices.Insert(text, at, slices.Repeat([]rune{' '}, missing)...)
	}
	if m.cut {
		text = text[:max(1, min(len(text)-1, int(m.OutputTokens)*len(word)))]
	}
	m.JSON, m.characters = string(text), text
}

// appendWhole appends the whole text, or the tool's arguments, as a JSON string.
func (m *message) appendWhole(b []byte, before string) []byte {
	if m.JSON != "" {
		return appendText(b, before, m.JSON)
	}
	b = append(append(b, before...), '"')
	for length := int(m.OutputTokens) * len(word); length > 0; length -= len(manyWords) {
		b = append(b, manyWords[:min(length, len(manyWords))]...)
	}
	return append(b, '"')
}

// appendToken appends one token's share of what appendWhole does.
func (m *message) appendToken(b []byte, before string, token int64) []byte {
	b = append(b, before...)
	if m.JSON == "" {
		return append(b, `"`+word+`"`...)
	}
	end := func(tokens int64) int64 {
		return (tokens*int64(len(m.characters)) + m.OutputTokens - 1) / m.OutputTokens
	}
	return gjson.AppendJSONString(b, string(m.characters[end(token):end(token+1)]))
}

// appendID appends an id of this response and closes its string, which before has opened.
func (m *message) appendID(b []byte, before string) []byte {
	return append(strconv.AppendUint(append(b, before...), m.id, 10), '"')
}

// stopReason picks among an API's words for a response that ended by itself, was cut, or calls a tool.
func (m *message) stopReason(whole, cut, tool string) string {
	switch {
	case m.cut:
		return cut
	case m.Tool != "":
		return tool
	}
	return whole
}
