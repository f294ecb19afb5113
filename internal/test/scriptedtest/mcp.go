package scriptedtest

import (
	"encoding/json"
	"net/http"
)

// MCPTool is the only tool of an MCPServer.
const MCPTool = "lookup"

// MCPServer speaks MCP's streamable HTTP at /mcp, with a session, to those who have the key.
// Its tool answers, in a stream, with "Found: " and the argument "word".
func MCPServer(key string) http.Handler {
	const session = "the-session"
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var call struct {
			ID     json.RawMessage
			Method string
			Params struct{ Arguments struct{ Word string } }
		}
		_ = json.NewDecoder(r.Body).Decode(&call) // only a POST has one
		answer := func(result object) object { return object{"jsonrpc": "2.0", "id": call.ID, "result": result} }
		switch {
		case r.URL.Path != "/mcp":
			http.NotFound(w, r)
		case r.Header.Get("Authorization") != "Bearer "+key:
			w.WriteHeader(http.StatusUnauthorized)
		case r.Method != http.MethodPost:
			w.WriteHeader(http.StatusMethodNotAllowed)
		case call.Method == "initialize":
			w.Header().Set("Mcp-Session-Id", session)
			sendJSON(w, http.StatusOK, answer(object{"protocolVersion": "2025-06-18", "capabilities": object{"tools": object{}}, "serverInfo": object{"name": "scripted", "version": "1"}}))
		case r.Header.Get("Mcp-Session-Id") != session:
			w.WriteHeader(http.StatusBadRequest)
		case call.ID == nil:
			w.WriteHeader(http.StatusAccepted)
		case call.Method == "tools/list":
			schema := object{"type": "object", "properties": object{"word": object{"type": "string"}}}
			sendJSON(w, http.StatusOK, answer(object{"tools": []object{{"name": MCPTool, "description": "Looks a word up.", "inputSchema": schema}}}))
		case call.Method == "tools/call":
			sendEvents(w, answer(object{"content": []object{{"type": "text", "text": "Found: " + call.Params.Arguments.Word}}}))
		default:
			sendJSON(w, http.StatusOK, object{"jsonrpc": "2.0", "id": call.ID, "error": object{"code": -32601, "message": "Method not found"}})
		}
	})
}
