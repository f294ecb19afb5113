package scripted

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"sync/atomic"

	"github.com/coder/acp-go-sdk"
)

const sessionID = "scripted"

// Agent serves ACP on stdin and stdout by the script at scriptPath, until stdin
// or ctx ends. On an error, the caller should print it and exit with a failure.
func Agent(ctx context.Context, scriptPath string, stdin io.Reader, stdout io.Writer) error {
	script, err := load(scriptPath)
	if err != nil {
		return err
	}
	a := &agent{script: script, stdout: stdout, ready: make(chan struct{}), crashed: make(chan error, 1)}
	a.conn = acp.NewConnection(a.handle, stdout, stdin)
	a.conn.SetLogger(slog.New(slog.DiscardHandler))
	close(a.ready)

	select {
	case <-a.conn.Done():
		return nil
	case err := <-a.crashed:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

type agent struct {
	script  Script
	stdout  io.Writer
	conn    *acp.Connection
	ready   chan struct{} // closed once conn is set
	crashed chan error
	dir     atomic.Pointer[string]
	// conversation has the session's prompts so far. A model would see them all.
	conversation atomic.Pointer[string]
}

func (a *agent) handle(ctx context.Context, method string, params json.RawMessage) (any, *acp.RequestError) {
	<-a.ready
	switch method {
	case acp.AgentMethodInitialize:
		return acp.InitializeResponse{
			ProtocolVersion: acp.ProtocolVersionNumber, AuthMethods: []acp.AuthMethod{},
			AgentCapabilities: acp.AgentCapabilities{PromptCapabilities: acp.PromptCapabilities{Image: true}},
		}, nil
	case acp.AgentMethodSessionNew:
		var request acp.NewSessionRequest
		if err := json.Unmarshal(params, &request); err != nil {
			return nil, acp.NewInvalidParams(err.Error())
		}
		a.dir.Store(&request.Cwd)
		a.conversation.Store(new(string))
		return acp.NewSessionResponse{SessionId: sessionID}, nil
	case acp.AgentMethodSessionPrompt:
		var request acp.PromptRequest
		if err := json.Unmarshal(params, &request); err != nil {
			return nil, acp.NewInvalidParams(err.Error())
		}
		dir := a.dir.Load()
		if dir == nil {
			return nil, acp.NewInvalidRequest("no session is open")
		}
		t := &turn{agent: a, dir: *dir, prompt: *a.conversation.Load()}
		for _, block := range request.Prompt {
			if block.Text != nil {
				t.prompt += block.Text.Text
			}
			if block.Image != nil {
				data, _ := base64.StdEncoding.DecodeString(block.Image.Data) // what is damaged matches no rule
				t.prompt += Image(block.Image.MimeType, data)
			}
		}
		a.conversation.Store(&t.prompt)
		return t.play(ctx)
	default:
		return nil, acp.NewMethodNotFound(method)
	}
}

// Image is the text that stands for an image in the prompts that rules match.
func Image(mediaType string, data []byte) string {
	return fmt.Sprintf("[%s %x]", mediaType, sha256.Sum256(data))
}
