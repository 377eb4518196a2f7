// Package jsonfile writes JSON that people can read and compare line by line.
package jsonfile

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"

	"github.com/drover/drover/internal/memory"
)

// Write writes a document with a line for each key, and each list of numbers on one line.
func Write[Value any](w io.Writer, value *Value) error {
	encoder := json.NewEncoder(indenter{w})
	encoder.SetEscapeHTML(false) // or every "<=" of an expectation would be unreadable
	return encoder.Encode(value)
}

// indenter lays out a whole document, which an encoder gives it in one write.
type indenter struct{ out io.Writer }

func (w indenter) Write(compact []byte) (int, error) {
	const timesInMemory = 10 // a number on a line of its own is mostly spaces, and the buffer is copied as it grows
	if !memory.Fits(memory.Bytes(len(compact))*timesInMemory, memory.Limit()) {
		return 0, fmt.Errorf("%w: drover may use %s, which is too little to write so much JSON; save fewer runs or scenarios", memory.ErrExhausted, memory.Limit())
	}
	var indented bytes.Buffer
	if err := json.Indent(&indented, compact, "", "  "); err != nil {
		return 0, err
	}
	_, err := w.out.Write(joinShortParts(indented.Bytes()))
	return len(compact), err
}

// joinShortParts puts each list of numbers, and each object of up to two plain keys, on one line.
// A string holds no line break, so joining lines cannot change what the JSON says.
func joinShortParts(indented []byte) []byte {
	joined := make([]byte, 0, len(indented)/2)
	for {
		inside := bytes.IndexAny(indented, "[{") + 1
		if inside == 0 {
			return append(joined, indented...)
		}
		joined, indented = append(joined, indented[:inside]...), indented[inside:]
		end := bytes.IndexAny(indented, "[]{}")
		if end <= 0 || indented[0] != '\n' {
			continue
		}
		part := indented[:end]
		if indented[end] == ']' && !bytes.Contains(part, []byte(`"`)) || indented[end] == '}' && bytes.Count(part, []byte("\n")) <= 3 {
			for line := range bytes.Lines(part) {
				joined = append(joined, bytes.TrimLeft(bytes.TrimSuffix(line, []byte("\n")), " ")...)
				if bytes.HasSuffix(line, []byte(",\n")) {
					joined = append(joined, ' ')
				}
			}
			indented = indented[end:]
		}
	}
}
