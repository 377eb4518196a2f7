package transport_test

import (
	"bufio"
	"cmp"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	chatEvents = "data: {\"choices\":[{\"delta\":{\"role\":\"assistant\"}}]}\n\n: ping\n\n" +
		"data: {\"choices\":[{\"delta\":{\"content\":\"Hi\"}}]}\r\n\r\ndata: [DONE]\n\n"
	document = "0123456789"
)

var modified = time.Date(2020, 1, 2, 3, 4, 5, 0, time.UTC)

func healthyServer() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("/status/{code}", func(w http.ResponseWriter, r *http.Request) {
		code, _ := strconv.Atoi(r.PathValue("code"))
		w.Header().Set("Location", "/status/200?moved=1")
		http.SetCookie(w, &http.Cookie{Name: "last", Value: r.PathValue("code"), Path: "/"})
		w.WriteHeader(code)
		fmt.Fprint(w, `{"error":"not an AI route, so not judged"}`)
	})
	mux.HandleFunc("/document", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("ETag", `"v1"`)
		http.ServeContent(w, r, "a.txt", modified, strings.NewReader(document))
	})
	mux.HandleFunc("/large", func(w http.ResponseWriter, r *http.Request) {
		http.ServeContent(w, r, "a.txt", modified, strings.NewReader(strings.Repeat(document, 300_000)))
	})
	mux.HandleFunc("/gzip", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		writer := gzip.NewWriter(w)
		defer func() { _ = writer.Close() }()
		fmt.Fprint(writer, document)
	})
	withTrailers := func(contentType, text string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", contentType)
			w.Header().Set("Trailer", "Announced")
			send(w, text)
			w.Header().Set("Announced", "1")
			w.Header().Set(http.TrailerPrefix+"Unannounced", "2")
		}
	}
	mux.Handle("/trailers", withTrailers("text/plain", document))
	mux.Handle("/events", withTrailers("text/event-stream", "event: error\ndata: not JSON\n\nretry: 5\n\n"))
	mux.Handle("/v1/chat/completions", withTrailers("text/event-stream", chatEvents))
	mux.Handle("/v1/embeddings", withTrailers("application/json", `{"data":[{"embedding":[1]}]}`))
	return mux
}

// exchange is a request to make.
type exchange struct {
	method, path, body string
	header, trailer    http.Header
	unsized            bool
}

func ordinaryTraffic() (traffic []exchange) {
	for _, method := range []string{"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "TRACE", "PROPFIND"} {
		for _, code := range []int{200, 201, 202, 204, 301, 302, 303, 304, 307, 308, 400, 401, 403, 404, 405, 409, 410, 412, 422} {
			path := fmt.Sprintf("/status/%d?b=%%2F&a=1&a=2", code)
			traffic = append(traffic, exchange{method: method, path: path}, exchange{method: method, path: path, body: document},
				exchange{method: method, path: path, body: document, unsized: true})
		}
		for name, values := range map[string][]string{
			"If-None-Match": {`"v1"`, `"v0"`}, "If-Match": {`"v1"`, `"v0"`}, "Range": {"bytes=2-4", "bytes=50-"},
			"If-Modified-Since": {modified.Format(http.TimeFormat)},
		} {
			for _, value := range values {
				traffic = append(traffic, exchange{method: method, path: "/document", header: http.Header{name: {value}}})
			}
		}
	}
	upload, checksum := strings.Repeat(document, 200_000), http.Header{"Checksum": {"abc"}}
	for _, method := range []string{"POST", "PUT"} {
		for _, header := range []http.Header{nil, {"Expect": {"100-continue"}}, {"Idempotency-Key": {"1"}}} {
			traffic = append(traffic, exchange{method: method, path: "/status/200", body: upload, header: header},
				exchange{method: method, path: "/status/200", body: upload, header: header, trailer: checksum, unsized: true},
				exchange{method: method, path: "/status/200", header: header, trailer: checksum, unsized: true})
		}
	}
	events := http.Header{"Accept": {"text/event-stream"}, "Accept-Encoding": {"gzip, br"}, "Last-Event-Id": {"4"}}
	return append(traffic,
		exchange{path: "/large"}, exchange{method: "HEAD", path: "/large"}, exchange{path: "/a%2Fb/../missing"},
		exchange{path: "/gzip"}, exchange{path: "/gzip", header: http.Header{"Accept-Encoding": {"gzip"}}},
		exchange{path: "/trailers"}, exchange{path: "/events"}, exchange{path: "/events", header: events},
		exchange{path: "/document", header: events}, exchange{method: "POST", path: "/events", body: "{}", header: events},
		exchange{method: "POST", path: "/v1/chat/completions", body: `{"model":"m","stream":true}`},
		exchange{method: "POST", path: "/v1/embeddings", body: `{"model":"m"}`, trailer: checksum, unsized: true},
	)
}

func digest(t *testing.T, body io.Reader) string {
	hash := sha256.New()
	size, err := io.Copy(hash, body)
	assert.NoError(t, err)
	return fmt.Sprintf("%d bytes, %.6x", size, hash.Sum(nil))
}

// do returns all that the client can see of the response.
func (e exchange) do(t *testing.T, s side) string {
	var body io.Reader
	switch {
	case e.unsized:
		body = unsized(strings.NewReader(e.body))
	case e.body != "":
		body = strings.NewReader(e.body)
	}
	request, err := http.NewRequestWithContext(t.Context(), cmp.Or(e.method, "GET"), s.url+e.path, body)
	require.NoError(t, err)
	if e.header != nil {
		request.Header = e.header.Clone()
	}
	request.Trailer = e.trailer
	response, err := s.client.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	read := digest(t, response.Body)
	response.Header.Del("Date")
	return fmt.Sprintln("client:", response.Request.Method, response.Request.URL.RequestURI(), response.Proto, response.Status, response.Header,
		response.ContentLength, response.TransferEncoding, response.Uncompressed, response.TLS != nil, read, response.Trailer)
}

func TestOrdinaryTrafficIsTheSameOnBothSides(t *testing.T) {
	traffic := ordinaryTraffic()
	compareSides(t, func(t *testing.T, serve func(http.Handler) side) (seen []string) {
		var mu sync.Mutex
		note := func(line string) {
			mu.Lock()
			defer mu.Unlock()
			seen = append(seen, line)
		}
		routes := healthyServer()
		s := serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			read := digest(t, r.Body)
			r.Header.Del("Referer") // it holds the server's port
			note(fmt.Sprintln("server:", r.Method, r.RequestURI, r.Proto, r.Header, r.ContentLength, r.TransferEncoding, read, r.Trailer))
			routes.ServeHTTP(w, r)
		}))
		var err error
		s.client.Jar, err = cookiejar.New(nil)
		require.NoError(t, err)
		for _, e := range traffic {
			note(e.do(t, s))
		}
		require.Greater(t, len(seen), 2*len(traffic), "redirects are followed")
		return seen
	})
}

// The server sends each event only when the client has seen the one before, so anything held back would hang.
func TestAnEventStreamArrivesAsItIsSent(t *testing.T) {
	compareSides(t, func(t *testing.T, serve func(http.Handler) side) (lines []string) {
		next := make(chan string)
		s := serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", "text/event-stream")
			for text := ""; r.Context().Err() == nil; {
				send(w, text)
				select {
				case text = <-next:
				case <-r.Context().Done():
				}
			}
		}))
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, s.url, nil)
		require.NoError(t, err)
		request.Header.Set("Accept", "text/event-stream")
		response, err := s.client.Do(request)
		require.NoError(t, err)
		defer response.Body.Close()
		reader := bufio.NewReader(response.Body)
		for _, text := range []string{": comment\n", "data: one\n", "\n", "data: two\n"} {
			next <- text
			line, err := reader.ReadString('\n')
			require.NoError(t, err)
			lines = append(lines, line)
		}
		return lines
	})
}

// The client sends each line only when the one before has come back.
func TestADuplexRequestFlowsBothWays(t *testing.T) {
	compareSides(t, func(t *testing.T, serve func(http.Handler) side) (lines []string) {
		s := serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			assert.NoError(t, http.NewResponseController(w).EnableFullDuplex())
			send(w, "")
			for scanner := bufio.NewScanner(r.Body); scanner.Scan(); {
				send(w, scanner.Text()+"\n")
			}
		}))
		body, writer := io.Pipe()
		response, err := s.client.Post(s.url, "text/plain", body)
		require.NoError(t, err)
		defer response.Body.Close()
		defer writer.Close()
		reader := bufio.NewReader(response.Body)
		for _, word := range []string{"one", "two"} {
			fmt.Fprintln(writer, word)
			line, err := reader.ReadString('\n')
			require.NoError(t, err)
			lines = append(lines, line)
		}
		return lines
	})
}
