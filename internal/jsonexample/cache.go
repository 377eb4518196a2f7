package jsonexample

import (
	"hash/crc32"
	"strings"
	"sync/atomic"
)

// recent holds the examples of the latest schemas, since a client sends the same few with every request.
var recent [64]atomic.Pointer[found]

type found struct {
	schema, example string
	err             error
}

// For returns the same example whenever it is given the same schema. It is safe for concurrent use.
func For(schema string) (string, error) {
	if len(schema) > MaxExample {
		return find(schema)
	}
	slot := &recent[crc32.ChecksumIEEE([]byte(schema))%uint32(len(recent))]
	known := slot.Load()
	if known == nil || known.schema != schema {
		known = &found{schema: strings.Clone(schema)} // the text may be part of a large request
		known.example, known.err = find(schema)
		slot.Store(known)
	}
	return known.example, known.err
}
