package speed

import (
	"bufio"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/Shopify/toxiproxy/v2"
	"github.com/gorilla/mux"
	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"
)

const (
	droverPackage = "github.com/drover/drover/cmd/drover"
	vegetaPackage = "github.com/tsenart/vegeta/v12"

	route    = "/v1/chat/completions"
	question = `{"model":"gpt-4.1","max_tokens":50,"messages":[{"role":"user","content":"hello"}]}`
	answer   = `{"id":"chatcmpl-1","object":"chat.completion","created":1,"model":"gpt-4.1",` +
		`"choices":[{"index":0,"message":{"role":"assistant","content":"hello"},"finish_reason":"stop"}]}`

	// The peers that are libraries run in a copy of the test binary, which these variables turn into them.
	roleVariable     = "DROVER_BENCHMARK_ROLE"
	upstreamVariable = "DROVER_BENCHMARK_UPSTREAM"
)

func TestMain(m *testing.M) {
	switch os.Getenv(roleVariable) {
	case "bare":
		serveBare()
	case "reverseproxy":
		serveReverseProxy()
	case "toxiproxy":
		serveToxiproxy()
	default:
		os.Exit(m.Run())
	}
}

// serveBare is the least that a gorilla/mux server can do: it reads the request and writes a fixed answer.
func serveBare() {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	body, router := []byte(answer), mux.NewRouter()
	router.HandleFunc(route, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(body)
	}).Methods(http.MethodPost)
	fmt.Printf("http://%s\n", listener.Addr())
	log.Fatal(http.Serve(listener, router))
}

func serveToxiproxy() {
	server := toxiproxy.NewServer(toxiproxy.NewMetricsContainer(nil), zerolog.Nop())
	proxy := toxiproxy.NewProxy(server, "bare", "127.0.0.1:0", os.Getenv(upstreamVariable))
	if err := proxy.Start(); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("http://%s\n", proxy.Listen)
	select {}
}

func build(b *testing.B, program string) string {
	b.Helper()
	path := filepath.Join(b.TempDir(), "program")
	compile := exec.CommandContext(b.Context(), "go", "build", "-o", path, program)
	if program == droverPackage {
		compile.Dir = "../.." // its own module, as a user builds it
	}
	output, err := compile.CombinedOutput()
	require.NoError(b, err, "%s", output)
	return path
}

func write(b *testing.B, name, text string) string {
	b.Helper()
	path := filepath.Join(b.TempDir(), name)
	require.NoError(b, os.WriteFile(path, []byte(text), 0o600))
	return path
}

var loopbackAddress = regexp.MustCompile(`127\.0\.0\.1:\d+`)

// serve starts a server until the benchmark ends, and returns the address that it prints.
func serve(b *testing.B, server *exec.Cmd) string {
	b.Helper()
	stdout, err := server.StdoutPipe()
	require.NoError(b, err)
	require.NoError(b, server.Start())
	b.Cleanup(func() {
		require.NoError(b, server.Process.Kill())
		_ = server.Wait() // it reports the kill
	})
	line, err := bufio.NewReader(stdout).ReadString('\n')
	require.NoError(b, err)
	require.Regexp(b, loopbackAddress, line)
	return loopbackAddress.FindString(line)
}

func servePeer(b *testing.B, role, upstream string) string {
	b.Helper()
	peer := exec.Command(os.Args[0])
	peer.Env = append(os.Environ(), roleVariable+"="+role, upstreamVariable+"="+upstream)
	return serve(b, peer)
}
