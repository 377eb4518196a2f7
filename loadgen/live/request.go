package live

import (
	"bytes"
	"context"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/drover/drover/internal/targets"
	"github.com/drover/drover/mockupstream"
	"github.com/drover/drover/mockupstream/server"
	"github.com/drover/drover/policies"
)

// form is what the requests to one upstream look like.
type form struct {
	path    string
	headers []http.Header // by class
	targets *targets.List // the user's own requests, or nil
}

func newForm(api mockupstream.API, keys []string, targets *targets.List) form {
	f := form{path: server.Path(api), targets: targets}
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
		f.headers = append(f.headers, header)
	}
	return f
}

// request makes one attempt of a call, addressed to a base URL. marks says how it is sent.
func (f *form) request(ctx context.Context, base string, call *policies.Call, class int, marks string) (*http.Request, error) {
	method, uri, header := http.MethodPost, f.path, f.headers[class].Clone()
	var body []byte
	var err error
	if f.targets == nil {
		body = appendBody(nil, call)
	} else {
		target := f.targets.For(call.ID)
		if body, err = target.Body(call.Model); err != nil {
			return nil, err
		}
		if method, uri = target.Method, target.URI; target.HasKey {
			clear(header)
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
	header.Del("Host")
	header.Set(callHeader, strconv.FormatUint(call.ID, 10))
	header.Set(marksHeader, marks)
	request.Header = header
	return request, nil
}

// forbidResending keeps net/http from sending a request again, unseen by the layers, when a reused connection dies.
// It does that to those that it takes for idempotent, unless they have a body that it cannot get again.
func forbidResending(request *http.Request) {
	safe := []string{http.MethodGet, http.MethodHead, http.MethodOptions, http.MethodTrace}
	if !slices.Contains(safe, request.Method) && request.Header["Idempotency-Key"] == nil && request.Header["X-Idempotency-Key"] == nil {
		return
	}
	if request.GetBody = nil; request.Body == http.NoBody {
		// Nothing goes on the wire for an empty body in the identity encoding.
		request.Body, request.TransferEncoding = io.NopCloser(bytes.NewReader(nil)), []string{"identity"}
	}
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

// exchangeTarget is exchange for a request of the user's own.
func (d *direct) exchangeTarget(c *connection, call *policies.Call, t *driver, began time.Duration) policies.Result {
	request, err := d.form.request(context.Background(), "http://"+d.pool.address, call, t.call.record.Class, directMark)
	if err == nil {
		err = request.Write(c)
	}
	if err != nil {
		return d.engine.failure(call, err)
	}
	return d.receive(c, call, request, began)
}

// expectsJSON reports whether the answer to a request has a body to judge. nil stands for the engine's own request.
func expectsJSON(request *http.Request) bool {
	return request == nil || request.Method != http.MethodHead
}
