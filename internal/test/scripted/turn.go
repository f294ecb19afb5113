package scripted

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/coder/acp-go-sdk"

	"github.com/agentharness/agent-harness/internal/lib/pause"
)

const (
	contextSize   = 200_000
	internalError = -32603
)

// A turn answers one prompt.
type turn struct {
	agent       *agent
	dir, prompt string

	toolCalls int
	tokens    int64
	dollars   float64
}

func (t *turn) play(ctx context.Context) (any, *acp.RequestError) {
	for _, action := range t.agent.script.actionsFor(t.prompt) {
		switch action.Kind {
		case fail:
			return nil, acp.NewRequestError(internalError, action.Text, nil)
		case stop:
			return t.response(acp.StopReason(action.Text)), nil
		default:
			if err := t.do(ctx, action); err != nil {
				return nil, acp.NewRequestError(internalError, fmt.Sprintf("scripted %s: %v", action.Kind, err), nil)
			}
		}
	}
	return t.response(acp.StopReasonEndTurn), nil
}

func (t *turn) response(reason acp.StopReason) acp.PromptResponse {
	return acp.PromptResponse{StopReason: reason, Usage: &acp.Usage{InputTokens: t.tokens, TotalTokens: t.tokens}}
}

func (t *turn) do(ctx context.Context, action Action) error {
	path := action.Path
	if !filepath.IsAbs(path) {
		path = filepath.Join(t.dir, path)
	}
	switch action.Kind {
	case write:
		return t.tool(ctx, acp.ToolKindEdit, "Write "+action.Path, path, func() ([]byte, error) {
			if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
				return nil, err
			}
			return nil, os.WriteFile(path, []byte(action.Text), 0o644)
		})
	case remove:
		return t.tool(ctx, acp.ToolKindDelete, "Delete "+action.Path, path, func() ([]byte, error) { return nil, os.RemoveAll(path) })
	case run:
		cmd := exec.CommandContext(ctx, "/bin/sh", "-c", action.Text)
		cmd.Dir = t.dir
		return t.tool(ctx, acp.ToolKindExecute, action.Text, "", cmd.CombinedOutput)
	case say:
		return t.update(ctx, acp.UpdateAgentMessageText(action.Text))
	case think:
		return t.update(ctx, acp.UpdateAgentThoughtText(action.Text))
	case use:
		t.tokens += action.Count
		t.dollars += action.Dollars
		return t.update(ctx, acp.SessionUpdate{UsageUpdate: &acp.SessionUsageUpdate{
			Used: action.Count, Size: contextSize, Cost: &acp.Cost{Amount: t.dollars, Currency: "USD"},
		}})
	case leave:
		return t.leave(action.Path, action.Text)
	case savePrompt:
		return appendFile(path, t.prompt+PromptEnd)
	default:
		return t.misbehave(ctx, action)
	}
}

func (t *turn) misbehave(ctx context.Context, action Action) error {
	switch action.Kind {
	case sleep:
		pause.For(ctx, action.Duration)
		return ctx.Err()
	case crash:
		t.agent.crashed <- errors.New(action.Text)
		fallthrough
	case hang:
		<-t.agent.conn.Done()
		return errors.New("the client went away")
	case raw:
		_, err := io.WriteString(t.agent.stdout, action.Text+"\n")
		return err
	case floodText:
		return flood(t.agent.stdout, action.Count,
			`{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"`+sessionID+
				`","update":{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"`, "\"}}}}\n")
	case floodStdout:
		return flood(t.agent.stdout, action.Count, "", "")
	case floodStderr:
		return flood(os.Stderr, action.Count, "", "")
	default:
		return errors.New("no such action")
	}
}

func (t *turn) update(ctx context.Context, update acp.SessionUpdate) error {
	return t.agent.conn.SendNotification(ctx, acp.ClientMethodSessionUpdate, acp.SessionNotification{SessionId: sessionID, Update: update})
}

// tool announces an action, asks for permission, and reports how it went.
func (t *turn) tool(ctx context.Context, kind acp.ToolKind, title, path string, act func() ([]byte, error)) error {
	t.toolCalls++
	id := acp.ToolCallId("call-" + strconv.Itoa(t.toolCalls))
	start := acp.StartToolCall(id, title, acp.WithStartKind(kind))
	if path != "" {
		start.ToolCall.Locations = []acp.ToolCallLocation{{Path: path}}
	}
	if err := t.update(ctx, start); err != nil {
		return err
	}

	// The ids and the order are no guide to a client: it must go by the kind.
	answer, err := acp.SendRequest[acp.RequestPermissionResponse](t.agent.conn, ctx, acp.ClientMethodSessionRequestPermission, acp.RequestPermissionRequest{
		SessionId: sessionID,
		ToolCall:  acp.ToolCallUpdate{ToolCallId: id},
		Options: []acp.PermissionOption{
			{OptionId: "first", Name: "No", Kind: acp.PermissionOptionKindRejectOnce},
			{OptionId: "second", Name: "Yes", Kind: acp.PermissionOptionKindAllowOnce},
		},
	})
	if err != nil {
		return err
	}
	output, err := []byte(nil), errors.New("permission refused")
	if choice := answer.Outcome.Selected; choice != nil && choice.OptionId == "second" {
		output, err = act()
	}
	status := acp.ToolCallStatusCompleted
	if err != nil {
		status, output = acp.ToolCallStatusFailed, append(output, err.Error()...)
	}
	content := []acp.ToolCallContent{acp.ToolContent(acp.TextBlock(string(output)))}
	return t.update(ctx, acp.UpdateToolCall(id, acp.WithUpdateStatus(status), acp.WithUpdateContent(content)))
}

// leave finds an outbox file as a model would: by reading the prompt.
func (t *turn) leave(name, content string) error {
	match := regexp.MustCompile("`(/[^`\n]*/" + regexp.QuoteMeta(name) + ")`").FindStringSubmatch(t.prompt)
	if match == nil {
		return fmt.Errorf("the prompt names no %s", name)
	}
	return os.WriteFile(match[1], []byte(content), 0o644)
}

func appendFile(path, text string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}

// flood writes size bytes of filler in pieces, each between prefix and suffix.
func flood(w io.Writer, size int64, prefix, suffix string) error {
	filler := strings.Repeat("x", 4<<10)
	for left := size; left > 0; left -= int64(len(filler)) {
		if _, err := io.WriteString(w, prefix+filler[:min(left, int64(len(filler)))]+suffix); err != nil {
			return err
		}
	}
	return nil
}
