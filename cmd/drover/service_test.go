//go:build unix

package main

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/scenariotest"
)

// TestHelperService is the service of the tests below, which start this binary again to run it.
func TestHelperService(*testing.T) {
	address := os.Getenv("SERVICE_ADDRESS")
	if address == "" {
		return
	}
	ask := func(prompt string) int {
		body := fmt.Sprintf(`{"model":"m","messages":[{"role":"user","content":%q}]}`, prompt)
		response, err := http.Post(os.Getenv("OPENAI_BASE_URL")+"/chat/completions", "application/json", strings.NewReader(body)) //nolint:noctx // the mock ends it
		if err != nil {
			return http.StatusBadGateway
		}
		defer response.Body.Close()
		return response.StatusCode
	}
	fmt.Println("started for", os.Getenv("DROVER_POLICY"), "and got", ask("warm up"))
	fmt.Println(http.ListenAndServe(address, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { //nolint:gosec // it serves one test
		if os.Getenv("DROVER_POLICY") == "crash" {
			os.Exit(7)
		}
		fmt.Println("serving")
		body, _ := io.ReadAll(r.Body)
		w.WriteHeader(ask(string(body)))
	})))
}

// serviceRun returns a run whose service is the child of a shell, and the service's address.
func serviceRun(t *testing.T, scenario string) (cmd *exec.Cmd, address string) {
	t.Helper()
	self, err := os.Executable()
	require.NoError(t, err)
	address, file := scenariotest.SpareAddress(t), filepath.Join(t.TempDir(), "s.yaml")
	require.NoError(t, os.WriteFile(file, []byte(scenario), 0o600))
	cmd = exec.CommandContext(t.Context(), "drover", "run", file, "--service", "http://"+address, "--",
		"sh", "-c", `"$0" -test.run '^TestHelperService$'; exit $?`, self)
	cmd.Env = append(os.Environ(), "SERVICE_ADDRESS="+address, "GORACE=atexit_sleep_ms=0", "TMPDIR="+t.TempDir())
	return cmd, address
}

func isListening(address string) bool {
	conn, err := net.Dial("tcp", address)
	if err == nil {
		conn.Close()
	}
	return err == nil
}

func TestTheServiceIsStartedAfreshForEachRun(t *testing.T) {
	t.Parallel()
	cmd, address := serviceRun(t, `
load: {calls: 3}
upstreams: {primary: {faults: {status: 503}}}
policies: {a: [], b: []}`)
	output, _ := cmd.CombinedOutput()
	assert.Contains(t, string(output), "started for a and got 200")
	assert.Contains(t, string(output), "started for b and got 200")
	assert.Regexp(t, `(?s)Both ends of the service.*\n *b +3 +3 +3 `, string(output))
	assert.False(t, isListening(address))
}

func TestAServiceThatDiesMakesTheRunInvalid(t *testing.T) {
	t.Parallel()
	cmd, _ := serviceRun(t, "duration: 1m\nload: {rate: 20/s}\nupstreams: {primary: {}}\npolicies: {crash: []}")
	output, _ := cmd.CombinedOutput()
	assert.EqualValues(t, exitInvalid, cmd.ProcessState.ExitCode())
	assert.Contains(t, string(output), "the command sh ended (exit status 7) during the run")
}

func TestALongWaitForTheServiceNamesTheAddress(t *testing.T) {
	t.Parallel()
	cmd, address := serviceRun(t, "load: {calls: 1}\nupstreams: {primary: {}}")
	cmd.Env = append(cmd.Env, "SERVICE_ADDRESS=127.0.0.1:0")
	stderr, err := cmd.StderrPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	lines := bufio.NewScanner(stderr)
	for lines.Scan() && !strings.Contains(lines.Text(), "waiting") {
		t.Log(lines.Text())
	}
	assert.Contains(t, lines.Text(), "for the command to listen at "+address)
	require.NoError(t, cmd.Process.Signal(syscall.SIGINT))
	require.Error(t, cmd.Wait())
}

func TestAPortThatIsTakenIsRefused(t *testing.T) {
	t.Parallel()
	cmd, address := serviceRun(t, "load: {calls: 1}\nupstreams: {primary: {}}")
	other, err := net.Listen("tcp", address)
	require.NoError(t, err)
	defer other.Close()
	output, _ := cmd.CombinedOutput()
	assert.EqualValues(t, exitBadInput, cmd.ProcessState.ExitCode())
	assert.Contains(t, string(output), "something already listens at "+address)
	assert.NotContains(t, string(output), "started")
}

func TestTheServiceEndsHoweverDroverDoes(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGKILL} {
		cmd, address := serviceRun(t, "duration: 1m\nload: {rate: 20/s}\nupstreams: {primary: {}}")
		stderr, err := cmd.StderrPipe()
		require.NoError(t, err)
		require.NoError(t, cmd.Start())
		lines := bufio.NewScanner(stderr)
		for lines.Scan() && lines.Text() != "serving" { //nolint:revive // the condition does the work
		}
		require.True(t, isListening(address))
		require.NoError(t, cmd.Process.Signal(signal))
		require.Eventually(t, func() bool { return !isListening(address) }, 20*time.Second, 10*time.Millisecond, signal)
		require.Error(t, cmd.Wait())
	}
}
