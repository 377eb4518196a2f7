// Package jsonfile writes JSON that people can read and compare line by line.
package jsonfile

import (
	"bytes"
	"encoding/json"
	"io"
)

// Write writes a document with a line for each key, and each list of numbers on one line.
func Write[Value any](w io.Writer, value *Value) error {
	var indented bytes.Buffer
	encoder := json.NewEncoder(&indented)
	encoder.SetEscapeHTML(false) // or every "<=" of an expectation would be unreadable
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(value); err != nil {
		return err
	}
	_, err := w.Write(joinShortParts(indented.Bytes()))
	return err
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
