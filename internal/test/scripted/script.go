// Package scripted is a stand-in for a coding agent. It speaks real ACP and
// really changes files, but follows a script where an agent would ask a model.
package scripted

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"
)

// Script says what the agent does. The first rule that matches a prompt is
// followed. With none, the agent says so and changes nothing.
type Script struct {
	Rules []Rule `json:"rules"`
}

// Rule matches a session whose prompts so far contain all of When and none of Unless.
type Rule struct {
	When   []string `json:"when,omitempty"`
	Unless []string `json:"unless,omitempty"`
	Do     []Action `json:"do"`
}

// Only the prompts of agent.Code and of agent.Review contain these.
const (
	Coding    = "You are a coding agent, working unattended"
	Reviewing = "You are a reviewing agent, working unattended"
)

// New makes a script of rules.
func New(rules ...Rule) Script { return Script{Rules: rules} }

// On makes a rule for prompts that contain text.
func On(text string, do ...Action) Rule { return Rule{When: []string{text}, Do: do} }

// Always makes a rule for any prompt.
func Always(do ...Action) Rule { return Rule{Do: do} }

// Save writes the script where Agent can read it.
func (s Script) Save(path string) error {
	data, err := json.MarshalIndent(s, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o644)
}

func load(path string) (Script, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return Script{}, err
	}
	var script Script
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&script); err != nil {
		return Script{}, fmt.Errorf("read the script %s: %w", path, err)
	}
	return script, nil
}

func (s Script) actionsFor(prompt string) []Action {
	present := func(text string) bool { return strings.Contains(prompt, text) }
	absent := func(text string) bool { return !present(text) }
	for _, rule := range s.Rules {
		if !slices.ContainsFunc(rule.When, absent) && !slices.ContainsFunc(rule.Unless, present) {
			return rule.Do
		}
	}
	return []Action{Say("No rule of my script matches this prompt.")}
}

// Action is one thing that the agent does. The functions below, and those in test_actions.go, make them.
// Relative paths start at the folder that the agent works in.
type Action struct {
	Kind     kind          `json:"kind"`
	Path     string        `json:"path,omitempty"`
	Text     string        `json:"text,omitempty"`
	Count    int64         `json:"count,omitempty"`
	Dollars  float64       `json:"dollars,omitempty"`
	Duration time.Duration `json:"duration,omitempty"`
}

type kind string

const (
	write       kind = "write"
	remove      kind = "delete"
	run         kind = "run"
	say         kind = "say"
	think       kind = "think"
	use         kind = "use"
	leave       kind = "leave"
	sleep       kind = "sleep"
	hang        kind = "hang"
	crash       kind = "crash"
	raw         kind = "raw"
	fail        kind = "fail"
	stop        kind = "stop"
	floodText   kind = "flood-text"
	floodStdout kind = "flood-stdout"
	floodStderr kind = "flood-stderr"
	savePrompt  kind = "save-prompt"
)

// Write writes a file, and the folders above it, once the client permits.
func Write(path, content string) Action { return Action{Kind: write, Path: path, Text: content} }

// Run runs a shell command, once the client permits. Its output is the tool's
// result, and the script goes on even if it fails.
func Run(command string) Action { return Action{Kind: run, Text: command} }

// Say sends a piece of a message.
func Say(text string) Action { return Action{Kind: say, Text: text} }

// Use reports one more answer of the model, of that size and cost.
func Use(tokens int64, dollars float64) Action {
	return Action{Kind: use, Count: tokens, Dollars: dollars}
}

// Leave writes the outbox file with this name, at the path that the prompt gives.
func Leave(name, content string) Action { return Action{Kind: leave, Path: name, Text: content} }

// NeedsPerson declares that outcome.
func NeedsPerson(reason string) Action { return declare("outcome", "needs_person", reason) }

func declare(what, value, reason string) Action {
	content, _ := json.Marshal(map[string]string{what: value, "reason": reason}) // strings always encode
	return Leave(what+".json", string(content))
}

// Sleep says nothing for a while.
func Sleep(d time.Duration) Action { return Action{Kind: sleep, Duration: d} }
