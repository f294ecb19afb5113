package agent

import (
	"errors"

	"github.com/coder/acp-go-sdk"
)

// ErrNoMCP means that a [Program] was given MCP servers, and cannot use any over HTTP.
var ErrNoMCP = errors.New("the agent does not support MCP servers over HTTP")

// An MCPServer offers an agent further tools, over the streamable HTTP of the Model Context Protocol.
type MCPServer struct {
	Name, URL string
	// Token, unless it is empty, is sent as a bearer token. The agent can read it.
	Token string
}

func forACP(servers []MCPServer) []acp.McpServer {
	all := []acp.McpServer{} // agents refuse null, here and for the headers
	for _, server := range servers {
		headers := []acp.HttpHeader{}
		if server.Token != "" {
			headers = append(headers, acp.HttpHeader{Name: "Authorization", Value: "Bearer " + server.Token})
		}
		all = append(all, acp.McpServer{Http: &acp.McpServerHttpInline{Type: "http", Name: server.Name, Url: server.URL, Headers: headers}})
	}
	return all
}
