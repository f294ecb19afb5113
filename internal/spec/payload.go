package spec

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/agentharness/agent-harness/internal/lib/document"
)

// Payload is an operation's data: one of the seven types below.
type Payload interface {
	// Type is the operation's type in the journal.
	Type() string
	// missing names the first key without which the operation means nothing.
	missing() string
}

// WorktreeCreate is the making of a worktree.
type WorktreeCreate struct {
	Branch     string `json:"branch"`
	Path       string `json:"path"`
	FromRemote bool   `json:"fromRemote"`
}

// WorktreeDelete is the removal of a worktree.
type WorktreeDelete struct {
	Path  string `json:"path"`
	Force bool   `json:"force"`
}

// BranchCreate is the making of a spec's branch or a sub-branch.
type BranchCreate struct {
	Branch string `json:"branch"`
	From   string `json:"from"`
}

// PRChainInit is the start of a chain of pull requests, listed from the bottom.
type PRChainInit struct {
	Branches []string `json:"branches"`
	BaseRef  string   `json:"baseRef"`
}

// PRCreate is the opening of a pull request.
type PRCreate struct {
	Branch string `json:"branch"`
	Base   string `json:"base"`
	Title  string `json:"title"`
	Draft  bool   `json:"draft"`
}

// PRUpdateBase is the retargeting of a pull request.
type PRUpdateBase struct {
	PRNumber int    `json:"prNumber"`
	NewBase  string `json:"newBase"`
}

// ContextInject is the handing of a context to an agent.
type ContextInject struct {
	Agent    string `json:"agent"`
	SpecPath string `json:"specPath"`
	Commits  Count  `json:"commits"`
	PRs      Count  `json:"prs"`
}

// Count is a number of things, which a journal may also give by listing them.
type Count int

// UnmarshalJSON takes a number or a list.
func (c *Count) UnmarshalJSON(data []byte) error {
	var list []json.RawMessage
	if json.Unmarshal(data, &list) == nil {
		*c = Count(len(list))
		return nil
	}
	return json.Unmarshal(data, (*int)(c))
}

func (WorktreeCreate) Type() string { return "worktree_create" }
func (WorktreeDelete) Type() string { return "worktree_delete" }
func (BranchCreate) Type() string   { return "branch_create" }
func (PRChainInit) Type() string    { return "pr_chain_init" }
func (PRCreate) Type() string       { return "pr_create" }
func (PRUpdateBase) Type() string   { return "pr_update_base" }
func (ContextInject) Type() string  { return "context_inject" }

func (d WorktreeCreate) missing() string { return unset("branch", d.Branch, unset("path", d.Path, "")) }
func (d WorktreeDelete) missing() string { return unset("path", d.Path, "") }
func (d BranchCreate) missing() string   { return unset("branch", d.Branch, "") }
func (d PRChainInit) missing() string    { return unset("branches", len(d.Branches), "") }
func (d PRCreate) missing() string       { return unset("branch", d.Branch, unset("base", d.Base, "")) }
func (d ContextInject) missing() string  { return unset("agent", d.Agent, "") }

func (d PRUpdateBase) missing() string {
	return unset("prNumber", d.PRNumber, unset("newBase", d.NewBase, ""))
}

func unset[T comparable](key string, value T, otherwise string) string {
	var zero T
	if value == zero {
		return key
	}
	return otherwise
}

var payloadReaders = map[string]func([]byte) (Payload, error){
	WorktreeCreate{}.Type(): readPayload[WorktreeCreate],
	WorktreeDelete{}.Type(): readPayload[WorktreeDelete],
	BranchCreate{}.Type():   readPayload[BranchCreate],
	PRChainInit{}.Type():    readPayload[PRChainInit],
	PRCreate{}.Type():       readPayload[PRCreate],
	PRUpdateBase{}.Type():   readPayload[PRUpdateBase],
	ContextInject{}.Type():  readPayload[ContextInject],
}

func readPayload[P Payload](data []byte) (Payload, error) {
	var payload P
	err := json.Unmarshal(data, &payload)
	return payload, err
}

func parsePayload(kind string, data []byte) (payload Payload, fault string) {
	read, known := payloadReaders[kind]
	switch {
	case !known:
		return nil, fmt.Sprintf("type is %s; it must be %s", document.Quote(kind), document.Choices(slices.Sorted(maps.Keys(payloadReaders))))
	case data == nil:
		return nil, "data is missing"
	}
	payload, err := read(data)
	if err != nil {
		return nil, describeJSON("data", err)
	}
	if key := payload.missing(); key != "" {
		return nil, fmt.Sprintf("data.%s is missing; a %s operation needs it", key, kind)
	}
	return payload, ""
}
