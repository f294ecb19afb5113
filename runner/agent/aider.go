package agent

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strconv"
	"strings"

	"github.com/agentharness/agent-harness/runner/internal/tally"
)

// maxArgument stays under Linux's limit of 128 KiB for one argument.
const maxArgument = 100 << 10

// runAider gives aider one message on its command line, since it has no ACP.
func (p Program) runAider(ctx context.Context, req Request, events *stream) error {
	options := []string{
		"--yes-always", "--no-auto-commits", "--no-dirty-commits", "--no-gitignore",
		"--no-auto-lint", "--no-auto-test", "--no-suggest-shell-commands", "--no-detect-urls",
		"--no-pretty", "--no-fancy-input",
		"--no-check-update", "--no-show-release-notes", "--no-show-model-warnings", "--no-analytics",
	}
	if req.DenyTools {
		options = append(options, "--dry-run")
	}
	if p.Model != "" {
		options = append(options, "--model="+p.Model)
	}
	// aider runs a message that starts with / or ! as a command, and takes - for an option.
	message := "Request:\n\n" + req.Prompt
	if len(message) <= maxArgument && !strings.Contains(message, "\x00") {
		options = append(options, "--message", message)
	} else {
		path, err := writeMessage(req.Outbox, message)
		if err != nil {
			return fmt.Errorf("write aider's message: %w", err)
		}
		defer os.Remove(path)
		options = append(options, "--message-file", path)
	}

	// aider has no session to go on with, but each start reads the files as the last one left them.
	report := &aiderReport{events: events}
	return events.retryOutages(ctx, func() error {
		child, err := p.start(ctx, req, events, options...)
		if err != nil {
			return err
		}
		defer child.end()
		child.closeStdin() // a question must not wait for an answer
		return report.follow(ctx, child)
	})
}

// writeMessage uses the outbox if there is one, because a sandbox shows no other temporary folder.
func writeMessage(outbox, message string) (string, error) {
	file, err := os.CreateTemp(outbox, "message-*.md")
	if err != nil {
		return "", err
	}
	_, err = file.WriteString(message)
	if outbox != "" {
		err = errors.Join(err, file.Chmod(0o644)) // the agent may be another user
	}
	err = errors.Join(err, file.Close())
	if err != nil {
		os.Remove(file.Name())
	}
	return file.Name(), err
}

var (
	aiderEdit     = regexp.MustCompile(`^Applied edit to (.+)`)
	aiderTokens   = regexp.MustCompile(`([\d.]+)(k?) (sent|received|cache hit)`)
	aiderCost     = regexp.MustCompile(`^(?:Tokens|Cost): .*\$([\d.]+) session`)
	aiderOverflow = regexp.MustCompile(`^(Model \S+ has hit a token limit|litellm\.ContextWindowExceededError)`)
	aiderFailure  = regexp.MustCompile(`^litellm\.(\w+Error|Timeout)`)
	aiderRetry    = regexp.MustCompile(`^Retrying in ([\d.]+) seconds\.\.\.$`)
	// aiderUnusable is an empty answer, or the last of several whose edits did not apply.
	aiderUnusable = regexp.MustCompile(`^(Empty response received from LLM\.|Only \d+ reflections allowed, stopping\.$)`)
)

// An aiderReport reads what aider prints, over all its starts in one run.
type aiderReport struct {
	events *stream
	edits  int
	// earlierDollars is the cost of the starts before this one.
	earlierDollars float64
	// failed is the model's last failure, unless a retry got through.
	failed, unusable string
}

// follow reads to the end. aider exits with 0 even when the model failed.
func (r *aiderReport) follow(ctx context.Context, child *child) error {
	r.earlierDollars, r.failed, r.unusable = r.events.usage.Dollars, "", ""
	for {
		next, err := child.read(ctx, child.stalled())
		if errors.Is(err, io.EOF) {
			break
		}
		if err == nil && !next.modelFailed {
			err = r.take(strings.ToValidUTF8(string(next.data), "\uFFFD"))
		}
		if err != nil {
			return err
		}
	}

	select {
	case <-child.exited:
	case <-child.stalled():
		return fmt.Errorf("%w: it did not exit within %s", ErrStalled, child.stall)
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	switch {
	case child.exitErr != nil:
		return child.crash()
	case r.failed != "":
		return turnFailure(r.failed)
	case r.unusable != "":
		return failure("the agent failed", r.unusable)
	default:
		return nil
	}
}

func (r *aiderReport) take(line string) error {
	start := strings.TrimRight(firstBytes(line, maxTitle), "\r\n")
	switch {
	case aiderEdit.MatchString(start):
		r.edits++
		id := "edit-" + strconv.Itoa(r.edits)
		path := aiderEdit.FindStringSubmatch(start)[1]
		r.events.progress()
		r.events.send(ToolCall{ID: id, Title: "Edit " + path, Kind: "edit", Paths: []string{path}})
		r.events.send(ToolResult{ID: id})
	case strings.HasPrefix(start, "Tokens: ") || aiderCost.MatchString(start):
		r.failed = ""
		r.events.resume()
		r.events.send(r.usageAfter(start))
	case aiderOverflow.MatchString(start):
		return fmt.Errorf("%w: %s", ErrContextOverflow, start)
	case aiderFailure.MatchString(start):
		r.failed = start
	case r.failed != "" && aiderRetry.MatchString(start):
		delay, _ := strconv.ParseFloat(aiderRetry.FindStringSubmatch(start)[1], 64)
		r.events.retrying(r.failed, seconds(delay))
	case aiderUnusable.MatchString(start):
		r.unusable = start
	default:
		r.events.send(Text{Text: line})
	}
	return nil
}

// usageAfter reads a line such as "Tokens: 2.4k sent, 1.1k cache hit, 96 received. Cost: $0.01 message, $0.03 session."
func (r *aiderReport) usageAfter(line string) Usage {
	usage := r.events.usage
	for _, match := range aiderTokens.FindAllStringSubmatch(strings.ReplaceAll(line, ",", ""), -1) {
		count, _ := strconv.ParseFloat(match[1], 64)
		if match[2] == "k" {
			count *= 1000
		}
		total := &usage.Tokens
		if match[3] == "cache hit" { // they are among those sent
			total = &usage.CacheReads
		}
		*total = tally.Add(*total, int64(min(count+0.5, 1e15)))
	}
	if match := aiderCost.FindStringSubmatch(line); match != nil {
		if dollars, err := strconv.ParseFloat(match[1], 64); err == nil {
			usage.Dollars = r.earlierDollars + dollars
		}
	}
	return usage
}
