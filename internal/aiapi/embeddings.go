package aiapi

import (
	"hash/crc32"
	"strings"

	"github.com/tidwall/gjson"
)

// The most that OpenAI allows in a request for embeddings.
const (
	maxEmbeddingInputs = 2048
	maxDimensions      = 3072
)

// EmbeddingRequest is what a request to [Embeddings] asks for.
type EmbeddingRequest struct {
	// Inputs has a hash of each text.
	Inputs     []uint32
	Dimensions int64
	Base64     bool
}

// ReadEmbeddings reads a valid body. It is false if there is no input, or the request is past OpenAI's limits.
func ReadEmbeddings(body []byte) (request EmbeddingRequest, ok bool) {
	fields := gjson.GetManyBytes(body, "input", "dimensions", "encoding_format", "model")
	input, dimensions, format, model := fields[0], fields[1], fields[2], fields[3]
	add := func(_, text gjson.Result) bool {
		request.Inputs = append(request.Inputs, crc32.ChecksumIEEE([]byte(text.String())))
		return len(request.Inputs) <= maxEmbeddingInputs
	}
	switch {
	case input.Type == gjson.String, input.Get("0").Type == gjson.Number: // a list of numbers is one text, as tokens
		add(input, input)
	case input.IsArray():
		input.ForEach(add)
	}
	switch {
	case dimensions.Type != gjson.Null:
		request.Dimensions = dimensions.Int()
	case strings.HasSuffix(model.Str, "-large"):
		request.Dimensions = maxDimensions
	default:
		request.Dimensions = 1536
	}
	request.Base64 = format.Str == "base64"
	count := len(request.Inputs)
	return request, count >= 1 && count <= maxEmbeddingInputs && request.Dimensions >= 1 && request.Dimensions <= maxDimensions
}
