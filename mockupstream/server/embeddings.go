package server

import (
	"encoding/base64"
	"encoding/binary"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
)

// embeddings is OpenAI's embeddings API. It never streams, so chat's methods for that go unused.
type embeddings struct{ chat }

func (embeddings) appendCompletion(b []byte, m *message) []byte {
	b = append(b, `{"object":"list","data":[`...)
	vector := make([]float32, m.Embeddings.Dimensions)
	var raw []byte
	for i, input := range m.Embeddings.Inputs {
		if i > 0 {
			b = append(b, ',')
		}
		fillVector(vector, input)
		b = append(appendNumber(b, `{"object":"embedding","index":`, int64(i)), `,"embedding":`...)
		if m.Embeddings.Base64 {
			raw, _ = binary.Append(raw[:0], binary.LittleEndian, vector) // it takes any []float32
			b = append(base64.StdEncoding.AppendEncode(append(b, '"'), raw), `"}`...)
		} else {
			b = append(appendNumbers(b, vector), '}')
		}
		if i == 0 {
			b = slices.Grow(b, len(b)*len(m.Embeddings.Inputs)) // the others are about as long
		}
	}
	b = appendNumber(appendText(b, `],"model":`, m.Model), `,"usage":{"prompt_tokens":`, m.PromptTokens)
	return append(appendNumber(b, `,"total_tokens":`, m.PromptTokens), "}}"...)
}

// fillVector makes a vector of length 1 that depends only on the input. Most of it is zero, which keeps a large batch small.
func fillVector(vector []float32, input uint32) {
	clear(vector)
	random := rand.New(rand.NewPCG(uint64(input), 0))
	filled := min(len(vector), 16)
	stride, size := len(vector)/filled, float32(1/math.Sqrt(float64(filled)))
	for i := range filled {
		vector[i*stride+random.IntN(stride)] = size * float32(2*random.IntN(2)-1)
	}
}

func appendNumbers(b []byte, vector []float32) []byte {
	separator := byte('[')
	for _, value := range vector {
		if value == 0 {
			b = append(b, separator, '0')
		} else {
			b = strconv.AppendFloat(append(b, separator), float64(value), 'f', -1, 32)
		}
		separator = ','
	}
	return append(b, ']')
}
