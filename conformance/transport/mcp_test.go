package transport_test

import (
	"context"
	"net/http"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"
)

type greeting struct {
	Name string `json:"name"`
}

func greet(ctx context.Context, request *mcp.CallToolRequest, in greeting) (*mcp.CallToolResult, greeting, error) {
	progress := &mcp.ProgressNotificationParams{ProgressToken: request.Params.GetProgressToken(), Message: "halfway"}
	return nil, greeting{"dear " + in.Name}, request.Session.NotifyProgress(ctx, progress)
}

// mcpSession returns what the official client sees of a tool, its progress, and a notice that the server sends unasked.
func mcpSession(t *testing.T, server *mcp.Server, transport mcp.Transport) []any {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	notices := make(chan string, 4)
	await := func() string {
		select {
		case notice := <-notices:
			return notice
		case <-ctx.Done():
			require.FailNow(t, "no notification came")
			return ""
		}
	}
	client := mcp.NewClient(&mcp.Implementation{Name: "client"}, &mcp.ClientOptions{
		ProgressNotificationHandler: func(_ context.Context, r *mcp.ProgressNotificationClientRequest) { notices <- r.Params.Message },
		PromptListChangedHandler:    func(context.Context, *mcp.PromptListChangedRequest) { notices <- "prompts changed" },
	})
	session, err := client.Connect(ctx, transport, nil)
	require.NoError(t, err)
	defer func() { _ = session.Close() }()
	tools, err := session.ListTools(ctx, nil)
	require.NoError(t, err)
	params := &mcp.CallToolParams{Name: "greet", Arguments: greeting{"reader"}, Meta: mcp.Meta{"progressToken": "1"}}
	result, err := session.CallTool(ctx, params)
	require.NoError(t, err)
	require.False(t, result.IsError)
	progress := await()
	server.AddPrompt(&mcp.Prompt{Name: "new"}, nil)
	return []any{tools.Tools, result.StructuredContent, progress, await()}
}

func newMCPServer() *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "server"}, &mcp.ServerOptions{
		Capabilities: &mcp.ServerCapabilities{Prompts: &mcp.PromptCapabilities{ListChanged: true}},
	})
	mcp.AddTool(server, &mcp.Tool{Name: "greet"}, greet)
	return server
}

func TestMCPOverStreamableHTTP(t *testing.T) {
	compareSides(t, func(t *testing.T, serve func(http.Handler) side) []any {
		server := newMCPServer()
		s := serve(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil))
		return mcpSession(t, server, &mcp.StreamableClientTransport{Endpoint: s.url, HTTPClient: s.client})
	})
}

func TestMCPOverServerSentEvents(t *testing.T) {
	compareSides(t, func(t *testing.T, serve func(http.Handler) side) []any {
		server := newMCPServer()
		s := serve(mcp.NewSSEHandler(func(*http.Request) *mcp.Server { return server }, nil))
		return mcpSession(t, server, &mcp.SSEClientTransport{Endpoint: s.url, HTTPClient: s.client})
	})
}
