package live

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/drover/drover/internal/aiapi"
	"github.com/drover/drover/internal/httpjudge"
	"github.com/drover/drover/internal/targets"
	"github.com/drover/drover/mockupstream"
	"github.com/drover/drover/mockupstream/server"
	"github.com/drover/drover/policies"
)

// requestTemplate is what the requests to one upstream look like.
type requestTemplate struct {
	api     *aiapi.API
	path    string
	headers []http.Header // by class
	targets *targets.List // the user's own requests, or nil
	proxied bool          // a real service responds
}

func newRequestTemplate(upstream *mockupstream.Config, keys []string, targets *targets.List, replica int) requestTemplate {
	api := upstream.API
	t := requestTemplate{api: aiapi.Unknown, path: api.Path(), targets: targets, proxied: upstream.IsProxy()}
	if api != mockupstream.Plain {
		t.api = aiapi.ForPath(t.path)
	}
	for _, key := range keys {
		header := http.Header{}
		switch {
		case key == "":
		case api == mockupstream.Anthropic:
			header.Set("X-Api-Key", key)
		default:
			header.Set("Authorization", "Bearer "+key)
		}
		if targets == nil {
			header.Set("Content-Type", "application/json")
			if api == mockupstream.Anthropic {
				header.Set("Anthropic-Version", "2023-06-01")
			}
		}
		if replica > 0 {
			header.Set(server.ReplicaHeader, strconv.Itoa(replica))
		}
		t.headers = append(t.headers, header)
	}
	return t
}

// request makes one attempt of a call, addressed to a base URL. marks says how it is sent.
func (t *requestTemplate) request(ctx context.Context, base string, call *policies.Call, class int, marks string) (*http.Request, error) {
	method, uri, header := http.MethodPost, t.path, t.headers[class].Clone()
	var body []byte
	var err error
	if t.targets == nil {
		body = t.appendBody(nil, call)
	} else {
		target := t.targets.For(call.ID)
		if body, err = target.Body(call.Model); err != nil {
			return nil, err
		}
		method, uri = target.Method, target.URI
		if target.HasKey {
			header.Del("X-Api-Key")
			header.Del("Authorization")
		}
		maps.Copy(header, target.Header.Clone())
	}
	// People give a gateway's base URL with or without the /v1 that SDKs want.
	if strings.HasPrefix(uri, "/v1/") && strings.Count(base, "/") > len("//") {
		base = strings.TrimSuffix(base, "/v1")
	}
	request, err := http.NewRequestWithContext(ctx, method, base+uri, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	if host := header.Get("Host"); host != "" {
		request.Host = host
	}
	if call.HeldBack {
		marks += heldBackMark
	}
	if call.Repeats > 0 {
		header.Set(repeatsHeader, strconv.Itoa(call.Repeats))
	}
	header.Del("Host")
	header.Set(callHeader, strconv.FormatUint(call.ID, 10))
	header.Set(marksHeader, marks)
	request.Header = header
	return request, nil
}

// appendBody writes a request. The upstream knows the size of the prompt from the call, so the prompt need not be that long.
func (t *requestTemplate) appendBody(b []byte, call *policies.Call) []byte {
	maxTokens, prompt := `,"max_tokens":`, `,"messages":`
	if t.api == aiapi.Responses {
		maxTokens, prompt = `,"max_output_tokens":`, `,"input":`
	}
	b = gjson.AppendJSONString(append(b, `{"model":`...), call.Model)
	b = strconv.AppendInt(append(b, maxTokens...), cmp.Or(call.MaxTokens, call.OutputTokens), 10)
	if call.Stream {
		b = append(b, `,"stream":true`...)
	}
	b = strconv.AppendUint(append(append(b, prompt...), `[{"role":"user","content":"`+promptPrefix...), call.ID, 10)
	return append(b, `"}]}`...)
}

// readOptions say how to judge the response to a request. nil stands for the engine's own request.
func (t *requestTemplate) readOptions(call *policies.Call, request *http.Request, response *http.Response, began time.Duration) httpjudge.Options {
	options := httpjudge.Options{Began: began, Deadline: call.Deadline, CountUsage: call.UnknownOutput()}
	if request == nil || request.Method != http.MethodHead {
		options.API = t.api
	}
	if t.targets != nil && t.api != aiapi.Unknown {
		options.API = aiapi.ForPath(request.URL.Path)
	}
	if t.proxied {
		options.API = httpjudge.RealAPI(options.API, response)
	}
	return options
}
