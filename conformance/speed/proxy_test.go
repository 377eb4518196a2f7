package speed

import (
	"bufio"
	"fmt"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// serveReverseProxy keeps its connections, since by default it would keep two and dial for most requests.
func serveReverseProxy() {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: os.Getenv(upstreamVariable)})
	proxy.Transport = &http.Transport{MaxIdleConnsPerHost: 1000}
	fmt.Printf("http://%s\n", listener.Addr())
	log.Fatal(http.Serve(listener, proxy))
}

func serveProxy(b *testing.B, service string) string {
	b.Helper()
	return serve(b, exec.Command(build(b, droverPackage), "mock", write(b, "scenario.yaml", "upstreams: {primary: {proxy: 'http://"+service+"'}}")))
}

// BenchmarkProxy is a bare handler under wrk, behind a proxy upstream and behind each peer.
func BenchmarkProxy(b *testing.B) {
	bare := servePeer(b, "bare", "")
	proxy := serveProxy(b, bare)
	for _, role := range []string{"reverseproxy", "toxiproxy"} {
		b.Run(role, func(b *testing.B) {
			peer := servePeer(b, role, bare)
			var ours, theirs best
			for b.Loop() {
				ours.add(wrk(b, proxy))
				theirs.add(wrk(b, peer))
			}
			report(b, "requests/s", ours, theirs)
		})
	}
}

// BenchmarkProxyChunkDelay is the time from a server's writing of a chunk to the client's reading of it, with and without the proxy.
func BenchmarkProxyChunkDelay(b *testing.B) {
	const chunks, gap = 500, 2 * time.Millisecond
	written := make(chan time.Time, chunks)
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		for range chunks {
			time.Sleep(gap)
			written <- time.Now()
			fmt.Fprint(w, `data: {"choices":[{"delta":{"content":"hello"}}]}`+"\n\n")
			w.(http.Flusher).Flush()
		}
		fmt.Fprint(w, "data: [DONE]\n\n")
	}))
	defer service.Close()
	delaysAt := func(address string) (delays []time.Duration) {
		response, err := http.Post("http://"+address+route, "application/json", strings.NewReader(question))
		require.NoError(b, err)
		defer response.Body.Close()
		for lines := bufio.NewScanner(response.Body); lines.Scan(); {
			if strings.HasPrefix(lines.Text(), "data: {") {
				delays = append(delays, time.Since(<-written))
			}
		}
		require.Len(b, delays, chunks)
		return delays
	}
	address := service.Listener.Addr().String()
	proxy := serveProxy(b, address)
	var proxied, direct []time.Duration
	for b.Loop() {
		proxied, direct = append(proxied, delaysAt(proxy)...), append(direct, delaysAt(address)...)
	}
	slices.Sort(proxied)
	slices.Sort(direct)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(proxied[len(proxied)/2].Seconds()*1000, "ms-p50")
	b.ReportMetric(proxied[len(proxied)*99/100].Seconds()*1000, "ms-p99")
	b.ReportMetric(direct[len(direct)/2].Seconds()*1000, "direct-ms-p50")
}
