package agent

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// This file has what claude, codex and gemini say of their model beyond ACP.

// claudeMethod carries the messages of claude's SDK that the session asked for.
const claudeMethod = "_claude/sdkMessage"

type claudeMessage struct {
	Subtype string `json:"subtype"`
	// These are for the subtype api_retry. Status is zero if no answer came.
	Error        string  `json:"error"`
	Status       int     `json:"error_status"`
	Milliseconds float64 `json:"retry_delay_ms"`

	// Event is one of the Messages API's stream.
	Event struct {
		Type    string `json:"type"`
		Message struct {
			Usage claudeUsage `json:"usage"`
		} `json:"message"`
		Usage claudeUsage `json:"usage"`
	} `json:"event"`
}

type claudeUsage struct {
	Input       int64 `json:"input_tokens"`
	CacheWrites int64 `json:"cache_creation_input_tokens"`
	CacheReads  int64 `json:"cache_read_input_tokens"`
	Output      int64 `json:"output_tokens"`
}

func (u *updates) claude(message *claudeMessage) {
	switch {
	case message.Subtype == "api_retry":
		words := "the connection failed"
		if message.Status != 0 {
			words = fmt.Sprintf("status %d, %s", message.Status, strings.ReplaceAll(message.Error, "_", " "))
		}
		u.events.retrying(words, seconds(message.Milliseconds/1000))
	case message.Event.Type == "message_start":
		u.meter.nextAnswer()
		u.meter.count(message.Event.Message.Usage)
	case message.Event.Type == "message_delta":
		u.meter.count(message.Event.Usage)
	}
}

type codexMeta struct {
	ThreadStatus struct {
		Type string `json:"type"`
	} `json:"threadStatus"`
	Error struct {
		Message   string `json:"message"`
		Details   string `json:"additionalDetails"`
		WillRetry bool   `json:"willRetry"`
	} `json:"error"`
}

func (u *updates) codex(meta codexMeta) {
	if meta.Error.WillRetry {
		u.events.retrying(cmp.Or(meta.Error.Details, meta.Error.Message), 0)
	}
	if meta.ThreadStatus.Type == "systemError" && !u.ending.systemError {
		// The error comes as the next message.
		u.ending.systemError, u.events.messageOver = true, true
	}
}

// isCodexWarning tells codex's own remarks from its model's words, which have an id.
func isCodexWarning(next *update) bool {
	return next.MessageID == "" && strings.HasPrefix(next.Content.Text, "Warning: ") && strings.HasSuffix(next.Content.Text, "\n\n")
}

var (
	geminiRetry = regexp.MustCompile(`(?s)^\[Retry (\d+)/(\d+)\] (.*)\. Retrying in (\d+)s\.\.\.$`)
	// geminiRejection matches gemini's names for an answer that came, and was of no use.
	geminiRejection = regexp.MustCompile(`^(\w+_BLOCKED|\w+_CALL|NO_RESPONSE_TEXT|THINKING_ONLY_RESPONSE|MAX_TOKENS_EXCEEDED|NO_FINISH_REASON)$`)
)

// geminiNotice reports whether a thought is gemini's word that it tries again.
func (u *updates) geminiNotice(next *update) bool {
	match := geminiRetry.FindStringSubmatch(next.Content.Text)
	if match == nil {
		return next.Meta.Retry
	}
	attempt, _ := strconv.Atoi(match[1])
	attempts, _ := strconv.Atoi(match[2])
	delay, _ := strconv.ParseFloat(match[4], 64)
	reason := match[3]

	u.ending.spoke, u.events.messageOver = false, true
	if !geminiRejection.MatchString(reason) {
		u.events.retrying(reason, seconds(delay))
	} else if attempt+1 >= attempts {
		u.ending.rejection = reason
	}
	return true
}

func seconds(n float64) time.Duration {
	return time.Duration(min(max(n, 0), maxDelay.Seconds()) * float64(time.Second))
}
