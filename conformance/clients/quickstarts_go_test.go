package clients

import (
	"cmp"
	"context"
	"strings"
	"testing"

	"github.com/openai/openai-go/v3"
	openaioption "github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/responses"
	"github.com/openai/openai-go/v3/shared"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const weatherExample = `{"city":"moo"}`

var weatherSchema = map[string]any{"type": "object", "required": []string{"city"}, "properties": map[string]any{"city": map[string]string{"type": "string"}}}

func completeChat(ctx context.Context, client *openai.Client, question openai.ChatCompletionNewParams, streamed bool) (*openai.ChatCompletion, error) {
	if !streamed {
		return client.Chat.Completions.New(ctx, question)
	}
	stream := client.Chat.Completions.NewStreaming(ctx, question)
	var whole openai.ChatCompletionAccumulator
	for stream.Next() {
		whole.AddChunk(stream.Current())
	}
	return &whole.ChatCompletion, cmp.Or(stream.Err(), stream.Close())
}

func createResponse(ctx context.Context, client *openai.Client, question responses.ResponseNewParams, streamed bool) (*responses.Response, error) {
	if !streamed {
		return client.Responses.New(ctx, question)
	}
	stream := client.Responses.NewStreaming(ctx, question)
	var last responses.Response
	for stream.Next() {
		last = stream.Current().Response
	}
	return &last, cmp.Or(stream.Err(), stream.Close())
}

func responseTo(prompt string) responses.ResponseNewParams {
	return responses.ResponseNewParams{Model: "gpt-4.1", Input: responses.ResponseNewParamsInputUnion{OfString: openai.String(prompt)}}
}

func checkGoChat(t *testing.T, client *openai.Client, streamed bool) {
	question := openai.ChatCompletionNewParams{Model: "gpt-4.1", Messages: []openai.ChatCompletionMessageParamUnion{openai.UserMessage("hi")}}
	ask := func() openai.ChatCompletionMessage {
		answer, err := completeChat(t.Context(), client, question, streamed)
		require.NoError(t, err)
		return answer.Choices[0].Message
	}
	assert.Equal(t, wholeAnswer, ask().Content)

	question.Tools = append(question.Tools, openai.ChatCompletionFunctionTool(shared.FunctionDefinitionParam{Name: "weather", Parameters: weatherSchema}))
	message := ask()
	require.Len(t, message.ToolCalls, 1)
	assert.JSONEq(t, weatherExample, message.ToolCalls[0].Function.Arguments)
	question.Messages = append(question.Messages, message.ToParam(), openai.ToolMessage("sunny", message.ToolCalls[0].ID))
	assert.Equal(t, wholeAnswer, ask().Content)

	question.ResponseFormat.OfJSONSchema = &shared.ResponseFormatJSONSchemaParam{
		JSONSchema: shared.ResponseFormatJSONSchemaJSONSchemaParam{Name: "weather", Schema: weatherSchema},
	}
	assert.JSONEq(t, weatherExample, ask().Content)
}

func checkGoResponses(t *testing.T, client *openai.Client, streamed bool) {
	question := responseTo("hi")
	ask := func() *responses.Response {
		answer, err := createResponse(t.Context(), client, question, streamed)
		require.NoError(t, err)
		return answer
	}
	assert.Equal(t, wholeAnswer, ask().OutputText())

	question.Text.Format = responses.ResponseFormatTextConfigParamOfJSONSchema("weather", weatherSchema)
	assert.JSONEq(t, weatherExample, ask().OutputText())

	question.Tools = append(question.Tools, responses.ToolParamOfFunction("weather", weatherSchema, true))
	assert.JSONEq(t, weatherExample, ask().Output[0].AsFunctionCall().Arguments)
}

func TestGoQuickStartsRunAndAreCountedRightly(t *testing.T) {
	m := healthyMock(t)
	for _, variable := range m.Environ(nil) {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
	client := openai.NewClient()
	for _, streamed := range []bool{false, true} {
		checkGoChat(t, &client, streamed)
		checkGoResponses(t, &client, streamed)
	}
	results, err := m.Stop()
	require.NoError(t, err)
	assert.True(t, results.Passed)

	for _, c := range plainAndStreamed(t, countedTrial{Client: "openai-go"}) {
		client, succeeded := openai.NewClient(openaioption.WithBaseURL(c.URL+"/v1")), 0
		for _, prompt := range c.Prompts {
			if answer, err := createResponse(t.Context(), &client, responseTo(prompt), c.Stream); err == nil && answer.OutputText() == wholeAnswer {
				succeeded++
			}
		}
		c.check(t, succeeded)
	}
}
