package scriptedtest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/agentharness/agent-harness/runner/profile"
)

// Each answer of the model reports this usage.
const (
	InputTokens  = 1200
	OutputTokens = 34
)

// Answer is how the model deals with a conversation: one tool call, and Text
// once the request holds a tool's result.
type Answer struct {
	// Shell is a command for the agent's shell tool.
	Shell string
	// Write is instead a file for its editing tool, with Content. claude needs an absolute path.
	Write, Content string
	// Lookup is instead a word for the tool of an MCPServer that the agent knows as docs.
	Lookup string
	Text   string
	// Overflow answers with the provider's error for a full context.
	Overflow bool
	// Fault takes the place of any answer, and LateFault that of Text after the tool call.
	Fault, LateFault Fault
	// CacheReads are reported beside InputTokens, which are fresh.
	CacheReads int
}

// Request is what the model was sent.
type Request struct {
	Key, Model string
	// Prompt is all the text of the conversation, tools' results included.
	Prompt string
	// Images counts those in the conversation.
	Images int
}

// Model is a scripted model on loopback. It speaks the Anthropic Messages,
// Gemini and OpenAI Responses protocols.
type Model struct {
	// URL is the server's root.
	URL string

	answer   func(prompt string) Answer
	mu       sync.Mutex
	requests []Request
}

// NewModel starts a model that always gives the same answer.
func NewModel(t testing.TB, answer Answer) *Model {
	return NewModelFunc(t, func(string) Answer { return answer })
}

// NewModelFunc starts a model whose answer depends on the prompt.
func NewModelFunc(t testing.TB, answer func(prompt string) Answer) *Model {
	m := &Model{answer: answer}
	routes := http.NewServeMux()
	routes.HandleFunc("POST /v1/messages", m.anthropic)
	routes.HandleFunc("POST /v1beta/models/{call}", m.gemini)
	routes.HandleFunc("POST /v1/responses", m.responses)
	server := httptest.NewServer(routes)
	t.Cleanup(server.Close)
	m.URL = server.URL
	return m
}

// Endpoint is this model in the form that an agent's API expects.
func (m *Model) Endpoint(agent, key string) profile.Endpoint {
	if agent == profile.Codex {
		return profile.Endpoint{URL: m.URL + "/v1", Key: key}
	}
	return profile.Endpoint{URL: m.URL, Key: key}
}

// Requests returns what the model has been sent so far.
func (m *Model) Requests() []Request {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.requests)
}

// Saw reports whether any prompt contained text.
func (m *Model) Saw(text string) bool {
	return slices.ContainsFunc(m.Requests(), func(r Request) bool { return strings.Contains(r.Prompt, text) })
}

// object is JSON in a provider's shape.
type object = map[string]any

// conversation is what the three protocols' requests have in common.
type conversation struct {
	model  string
	stream bool
	tools  []string
	// answered is whether a tool's result is present.
	answered bool
	answer   Answer
}

// receive records a request and looks at what it holds, since requests for
// titles and routing come between those of the conversation.
func (m *Model) receive(r *http.Request, model string) conversation {
	var body struct {
		Model                     string
		Stream                    bool
		Tools                     any
		Messages, Contents, Input any
	}
	data, _ := io.ReadAll(r.Body)
	_ = json.Unmarshal(data, &body) // a request that makes no sense gets plain text
	c := conversation{model: model + body.Model, stream: body.Stream}

	// For its newer models, codex lists the tools in the input.
	walk([]any{body.Tools, body.Input}, "", func(key, value string) {
		if key == "name" {
			c.tools = append(c.tools, value)
		}
	})
	var prompt strings.Builder
	images := 0
	walk([]any{body.Messages, body.Contents, body.Input}, "", func(key, value string) {
		switch key {
		case "text", "content", "output":
			prompt.WriteString(value + "\n")
		case "media_type", "mimeType", "image_url":
			images++
		case "type":
			c.answered = c.answered || value == "tool_result" || strings.HasSuffix(value, "_call_output")
		}
	})
	c.answered = c.answered || strings.Contains(string(data), `"functionResponse":`)
	c.answer = m.answer(prompt.String())

	key := r.Header.Get("X-Api-Key") + r.Header.Get("X-Goog-Api-Key") + strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	m.mu.Lock()
	defer m.mu.Unlock()
	m.requests = append(m.requests, Request{Key: key, Model: c.model, Prompt: prompt.String(), Images: images})
	return c
}

// walk visits each string in decoded JSON, with the key that it is under.
func walk(value any, key string, visit func(key, value string)) {
	switch value := value.(type) {
	case string:
		visit(key, value)
	case []any:
		for _, item := range value {
			walk(item, key, visit)
		}
	case object:
		for key, item := range value {
			walk(item, key, visit)
		}
	}
}

// codexScriptTool runs JavaScript that calls codex's other tools.
const codexScriptTool = "exec"

// call picks the agent's tool for the answer. The name is empty when text is due.
func (c conversation) call() (name string, input object) {
	a := c.answer
	var known map[string]object
	switch {
	case c.answered:
	case a.Shell != "":
		known = map[string]object{
			"Bash":              {"command": a.Shell},
			"bash":              {"command": a.Shell, "description": "Run the command"},
			"run_shell_command": {"command": a.Shell},
			"exec_command":      {"cmd": a.Shell},
			codexScriptTool:     {"cmd": a.Shell},
		}
	case a.Lookup != "":
		word := object{"word": a.Lookup}
		known = map[string]object{"mcp__docs__" + MCPTool: word, "mcp_docs_" + MCPTool: word, codexScriptTool: word}
	case a.Write != "":
		added := "+" + strings.ReplaceAll(strings.TrimSuffix(a.Content, "\n"), "\n", "\n+")
		patch := object{"cmd": "apply_patch <<'PATCH'\n*** Begin Patch\n*** Add File: " + a.Write + "\n" + added + "\n*** End Patch\nPATCH"}
		known = map[string]object{
			"Write":         {"file_path": a.Write, "content": a.Content},
			"write":         {"filePath": a.Write, "content": a.Content},
			"write_file":    {"file_path": a.Write, "content": a.Content},
			"exec_command":  patch,
			codexScriptTool: patch,
		}
	}
	for _, tool := range c.tools {
		if input, ok := known[tool]; ok {
			return tool, input
		}
	}
	return "", nil
}

func (c conversation) fault() Fault {
	if c.answered && c.answer.LateFault != "" {
		return c.answer.LateFault
	}
	return c.answer.Fault
}

func (c conversation) text() string { return cmp.Or(c.answer.Text, "Done.") }

func encode(value object) string {
	data, _ := json.Marshal(value) // it holds only what JSON can
	return string(data)
}

func sendJSON(w http.ResponseWriter, status int, value object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	fmt.Fprint(w, encode(value))
}

// sendEvents names each event after its type, if it has one.
func sendEvents(w http.ResponseWriter, events ...object) {
	w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range events {
		if name, ok := event["type"]; ok {
			fmt.Fprintf(w, "event: %s\n", name)
		}
		fmt.Fprintf(w, "data: %s\n\n", encode(event))
	}
}
