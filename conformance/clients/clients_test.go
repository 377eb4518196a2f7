package clients

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/anthropics/anthropic-sdk-go/v2"
	anthropicoption "github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/hashicorp/go-retryablehttp"
	"github.com/openai/openai-go/v3"
	openaioption "github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/packages/ssestream"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/mockupstream"
	"github.com/drover/drover/runner/mock"
	"github.com/drover/drover/scenarios"
)

const (
	testKey      = "test-key"
	answerTokens = 5
)

// job is some calls, one after another, by one client with its default settings.
type job struct {
	URL     string        `json:"url"`
	Calls   int           `json:"calls"`
	Stream  bool          `json:"stream"`
	Timeout time.Duration `json:"timeout"` // 0 leaves the library's own
}

// seen is what one call came to.
type seen struct {
	Text      string          `json:"text"`
	Tokens    int64           `json:"tokens"`
	RequestID string          `json:"request_id"`
	Error     string          `json:"error"`  // its type, and what its fields say
	Delays    []time.Duration `json:"delays"` // before each retry
}

// goClient makes one call, which number sets apart from the job's others.
type goClient func(ctx context.Context, j job, number int) seen

func prompt(number int) string { return fmt.Sprint("question ", number) }

func openAIGo(ctx context.Context, j job, number int) (s seen) {
	var response *http.Response
	client := openai.NewClient(openaioption.WithBaseURL(j.URL+"/v1"), openaioption.WithAPIKey(testKey))
	question := openai.ChatCompletionNewParams{
		Model: "gpt-4.1", MaxTokens: openai.Int(answerTokens), Messages: []openai.ChatCompletionMessageParamUnion{openai.UserMessage(prompt(number))},
	}
	var answer *openai.ChatCompletion
	var err error
	if j.Stream {
		question.StreamOptions.IncludeUsage = openai.Bool(true)
		stream := client.Chat.Completions.NewStreaming(ctx, question, openaioption.WithResponseInto(&response))
		var whole openai.ChatCompletionAccumulator
		for stream.Next() {
			whole.AddChunk(stream.Current())
		}
		answer, err = &whole.ChatCompletion, cmp.Or(stream.Err(), stream.Close())
	} else {
		answer, err = client.Chat.Completions.New(ctx, question, openaioption.WithResponseInto(&response))
	}
	if answer != nil && len(answer.Choices) > 0 {
		s.Text, s.Tokens = answer.Choices[0].Message.Content, answer.Usage.CompletionTokens
	}
	if response != nil {
		s.RequestID = response.Header.Get("X-Request-Id")
	}
	s.Error = describe(err)
	return s
}

func anthropicGo(ctx context.Context, j job, number int) (s seen) {
	var response *http.Response
	client := anthropic.NewClient(anthropicoption.WithoutEnvironmentDefaults(), anthropicoption.WithBaseURL(j.URL), anthropicoption.WithAPIKey(testKey))
	question := anthropic.MessageNewParams{
		Model: "claude", MaxTokens: answerTokens, Messages: []anthropic.MessageParam{anthropic.NewUserMessage(anthropic.NewTextBlock(prompt(number)))},
	}
	answer := &anthropic.Message{}
	var err error
	if j.Stream {
		stream := client.Messages.NewStreaming(ctx, question, anthropicoption.WithResponseInto(&response))
		for err == nil && stream.Next() {
			err = answer.Accumulate(stream.Current())
		}
		err = cmp.Or(err, stream.Err(), stream.Close())
	} else {
		answer, err = client.Messages.New(ctx, question, anthropicoption.WithResponseInto(&response))
	}
	if answer != nil && len(answer.Content) > 0 {
		s.Text = answer.Content[0].Text
		if answer.StopReason == anthropic.StopReasonMaxTokens {
			s.Tokens = answer.Usage.OutputTokens
		}
	}
	if failure, typed := errors.AsType[*anthropic.Error](err); typed {
		s.RequestID = failure.RequestID
	} else if response != nil {
		s.RequestID = response.Header.Get("Request-Id")
	}
	s.Error = describe(err)
	return s
}

func retryableHTTP(ctx context.Context, j job, number int) seen {
	client := retryablehttp.NewClient()
	client.Logger = nil
	// It makes a transport of its own, where the SDKs copy the default one.
	client.HTTPClient.Transport.(*http.Transport).DialContext = http.DefaultTransport.(*http.Transport).DialContext
	body := fmt.Sprintf(`{"model":"gpt-4.1","stream":%t,"messages":[{"role":"user","content":%q}]}`, j.Stream, prompt(number))
	request, err := retryablehttp.NewRequestWithContext(ctx, http.MethodPost, j.URL+"/v1/chat/completions", []byte(body))
	if err != nil {
		return seen{Error: describe(err)}
	}
	response, err := client.Do(request)
	if err == nil {
		defer response.Body.Close()
		_, err = io.Copy(io.Discard, response.Body)
	}
	return seen{Error: describe(err)}
}

// describe names an error by the type or the value that a caller would test for.
func describe(err error) string {
	words := func(parts ...any) string { return strings.TrimSpace(fmt.Sprintln(parts...)) }
	if failure, typed := errors.AsType[*openai.Error](err); typed {
		return words("openai.Error", failure.StatusCode, failure.Type, failure.Code)
	}
	if failure, typed := errors.AsType[*anthropic.Error](err); typed {
		return words("anthropic.Error", failure.StatusCode, failure.Type(), failure.ErrorCode())
	}
	if _, typed := errors.AsType[*ssestream.StreamError](err); typed {
		return "ssestream.StreamError"
	}
	for _, cause := range []error{context.DeadlineExceeded, io.ErrUnexpectedEOF} {
		if errors.Is(err, cause) {
			return cause.Error()
		}
	}
	if failure, typed := errors.AsType[*net.OpError](err); typed {
		errno, _ := errors.AsType[syscall.Errno](failure)
		return words("net.OpError", errno)
	}
	if err == nil {
		return ""
	}
	return err.Error()
}

// script is a program in another language, which does all its jobs in one process.
type script []string

var (
	openAINode = script{"node", "testdata/openai.mjs"}
	urllib3    = script{cmp.Or(os.Getenv("PYTHON"), "/usr/bin/python3"), "testdata/pool.py"}
)

func (s script) run(t *testing.T, jobs []job) (calls [][]seen) {
	input, err := json.Marshal(jobs)
	require.NoError(t, err)
	var problems bytes.Buffer
	cmd := exec.CommandContext(t.Context(), s[0], s[1:]...)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(input), &problems
	output, err := cmd.Output()
	require.NoError(t, err, "has conformance/setup.sh been run?\n%s", &problems)
	require.NoError(t, json.Unmarshal(output, &calls))
	require.Len(t, calls, len(jobs))
	return calls
}

// served returns a scenario of one upstream, given its keys besides api.
func served(t *testing.T, api mockupstream.API, keys string) *scenarios.Scenario {
	scenario, err := scenarios.Parse("served", fmt.Appendf(nil, "upstreams: {primary: {api: %s, %s}}", api, keys), scenarios.Options{Serving: true})
	require.NoError(t, err)
	return scenario
}

// serve starts a mock on loopback for the rest of the test.
func serve(t *testing.T, api mockupstream.API, keys string) *mock.Mock {
	m, err := mock.Start(served(t, api, keys), mock.Options{})
	require.NoError(t, err)
	t.Cleanup(func() {
		results, err := m.Stop()
		require.NoError(t, err)
		require.True(t, results.Passed, results.Scenarios[0].Problems)
	})
	return m
}
