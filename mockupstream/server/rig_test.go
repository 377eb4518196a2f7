package server_test

import (
	"context"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/listen"
	"github.com/drover/drover/internal/recorder"
	"github.com/drover/drover/mockupstream"
	"github.com/drover/drover/mockupstream/server"
	"github.com/drover/drover/policies"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	question = `{"model":"m","max_tokens":3,"messages":[]}`
	streamed = `{"model":"m","max_tokens":3,"messages":[],"stream":true}`
)

var apis = []mockupstream.API{mockupstream.OpenAI, mockupstream.Anthropic, mockupstream.Responses, mockupstream.Plain}

// rig is one upstream on loopback, to which every attempt is a call of its own.
type rig struct {
	t         *testing.T
	api       mockupstream.API
	server    *server.Server
	ports     *listen.Ports
	transport http.Transport
	direct    bool

	lock     sync.Mutex
	calls    uint64
	arrived  chan struct{}
	ended    chan recorder.Attempt
	finished chan policies.Outcome
}

func start(t *testing.T, api mockupstream.API, keys string) *rig {
	const mostAttempts = 16
	r := &rig{
		t: t, api: api, arrived: make(chan struct{}, mostAttempts),
		ended: make(chan recorder.Attempt, mostAttempts), finished: make(chan policies.Outcome, mostAttempts),
	}
	config := server.Config{
		Calls: r, Observer: r, Lock: &r.lock,
		OnFinish: func(_ time.Duration, _ *server.Attempt, outcome policies.Outcome) { r.finished <- outcome },
	}
	root, err := conf.Parse("test", []byte("only: {api: "+string(api)+", "+keys+"}"))
	require.NoError(t, err)
	require.NoError(t, conf.Bind(root, &config.Upstreams))
	r.server = server.New(config)
	r.ports, err = listen.Open(listen.Config{Upstreams: config.Upstreams, Handler: r.server.Handler, OnRefused: func(why string, _ error) { t.Error(why) }})
	require.NoError(t, err)
	r.ports.Serve()
	t.Cleanup(func() {
		r.transport.CloseIdleConnections()
		r.ports.Close()
		r.server.Close()
	})
	return r
}

func (r *rig) Identify(_ time.Duration, attempt *server.Attempt) {
	r.calls++
	attempt.Call, attempt.History, attempt.Direct = r.calls, new(mockupstream.History), r.direct
}

func (r *rig) AttemptArrived(*recorder.Attempt)       { r.arrived <- struct{}{} }
func (r *rig) AttemptEnded(attempt *recorder.Attempt) { r.ended <- *attempt }
func (*rig) QueueChanged(int, time.Duration, int)     {}

// answer is a whole response, or as much of one as came before err.
type answer struct {
	status int
	header http.Header
	body   string
	err    error
}

func (r *rig) request(ctx context.Context, method, path string, body io.Reader, header ...string) *http.Request {
	request, err := http.NewRequestWithContext(ctx, method, "http://"+r.ports.Addresses()[0]+path, body)
	require.NoError(r.t, err)
	for i := 0; i < len(header); i += 2 {
		request.Header.Set(header[i], header[i+1])
	}
	return request
}

func (r *rig) do(request *http.Request) answer {
	response, err := r.transport.RoundTrip(request)
	if err != nil {
		return answer{err: err}
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return answer{response.StatusCode, response.Header, string(body), err}
}

func (r *rig) attempt(ctx context.Context, body string, header ...string) *http.Request {
	return r.request(ctx, http.MethodPost, r.api.Path(), strings.NewReader(body), header...)
}

func (r *rig) post(body string, header ...string) answer {
	return r.do(r.attempt(r.t.Context(), body, header...))
}

func (r *rig) get(path string, header ...string) answer {
	return r.do(r.request(r.t.Context(), http.MethodGet, path, nil, header...))
}
