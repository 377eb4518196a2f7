package mockupstream

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzReadHTTP(f *testing.F) {
	for _, keys := range []string{
		`"n":3,"response_format":{"type":"json_object"}`, `"n":1e99`, `"dimensions":-1`, `"tools":[{"name":"a","input_schema":{"$ref":"#"}}]`,
		`"tools":[7,{"type":"function","name":"a"}],"tool_choice":{"type":"allowed_tools","tools":[{"name":"a"}]}`,
	} {
		f.Add(`{"model":"m","input":["a"],"messages":[{"role":"user","content":[null]}],` + keys + `}`)
	}
	f.Fuzz(func(t *testing.T, body string) {
		for _, route := range slices.Concat(OpenAI.Routes(), Anthropic.Routes()) {
			var a Attempt
			if content := a.ReadHTTP(route, "", nil, []byte(body)); !a.Malformed {
				require.True(t, content.JSON == "" && content.Tool == "" || json.Valid([]byte(content.JSON)), content)
				require.LessOrEqual(t, a.Output.Choices(), int64(maxChoices))
			}
		}
	})
}
