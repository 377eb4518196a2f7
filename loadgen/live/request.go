package live

import (
	"net/http"
	"strconv"

	"github.com/tidwall/gjson"

	"github.com/drover/drover/mockupstream"
	"github.com/drover/drover/mockupstream/server"
	"github.com/drover/drover/policies"
)

// form is what the requests to one upstream look like.
type form struct {
	path    string
	headers []http.Header // by class
}

func newForm(api mockupstream.API, keys []string) form {
	f := form{path: server.Path(api)}
	for _, key := range keys {
		header := http.Header{"Content-Type": {"application/json"}}
		switch {
		case api == mockupstream.Anthropic:
			header.Set("Anthropic-Version", "2023-06-01")
			if key != "" {
				header.Set("X-Api-Key", key)
			}
		case key != "":
			header.Set("Authorization", "Bearer "+key)
		}
		f.headers = append(f.headers, header)
	}
	return f
}

// appendBody writes a request that both AI APIs take. The upstream knows the
// size of the prompt from the call, so the prompt need not be that long.
func appendBody(b []byte, call *policies.Call) []byte {
	b = gjson.AppendJSONString(append(b, `{"model":`...), call.Model)
	b = strconv.AppendInt(append(b, `,"max_tokens":`...), call.OutputTokens, 10)
	if call.Stream {
		b = append(b, `,"stream":true`...)
	}
	b = strconv.AppendUint(append(b, `,"messages":[{"role":"user","content":"`+promptPrefix...), call.ID, 10)
	return append(b, `"}]}`...)
}
