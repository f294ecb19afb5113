package spec

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/document"
	"github.com/agentharness/agent-harness/internal/lib/weburl"
	"github.com/agentharness/agent-harness/internal/spec/tasklist"
)

// The ports that a worktree's development server may have.
const (
	MinPort = 1024
	MaxPort = 65535
)

// absolutePath accepts those of every system, since the file travels between machines.
var absolutePath = regexp.MustCompile(`^(?:/|[A-Za-z]:[/\\]|\\\\)`)

// State is the contents of state.yaml.
type State struct {
	Version      int              `yaml:"version" json:"version"`
	Spec         string           `yaml:"spec" json:"spec"`
	LastActive   time.Time        `yaml:"lastActive,omitempty" json:"lastActive,omitzero"`
	LastCommit   string           `yaml:"lastCommit" json:"lastCommit"`
	Tasks        []TaskState      `yaml:"tasks" json:"tasks"`
	Worktrees    []Worktree       `yaml:"worktrees" json:"worktrees"`
	PullRequests []PullRequest    `yaml:"pullRequests" json:"pullRequests"`
	Unknown      document.Unknown `yaml:",inline" json:"-"`
}

// TaskState is what state.yaml knows of a task.
type TaskState struct {
	ID            string           `yaml:"id" json:"id"`
	Title         string           `yaml:"title" json:"title"`
	Status        tasklist.Status  `yaml:"status" json:"status"`
	AssignedTo    string           `yaml:"assignedTo,omitempty" json:"assignedTo,omitempty"`
	StartedAt     time.Time        `yaml:"startedAt,omitempty" json:"startedAt,omitzero"`
	CompletedAt   time.Time        `yaml:"completedAt,omitempty" json:"completedAt,omitzero"`
	BlockedReason string           `yaml:"blockedReason,omitempty" json:"blockedReason,omitempty"`
	Unknown       document.Unknown `yaml:",inline" json:"-"`
}

// Worktree is a checkout of a sub-branch, perhaps on another machine.
type Worktree struct {
	Path          string           `yaml:"path" json:"path"`
	Branch        string           `yaml:"branch" json:"branch"`
	CreatedAt     time.Time        `yaml:"createdAt,omitempty" json:"createdAt,omitzero"`
	LastAccessed  time.Time        `yaml:"lastAccessed,omitempty" json:"lastAccessed,omitzero"`
	DevServerPort int              `yaml:"devServerPort,omitempty" json:"devServerPort,omitempty"`
	Unknown       document.Unknown `yaml:",inline" json:"-"`
}

// PullRequest is a pull request of the spec, as it was when last seen.
type PullRequest struct {
	Number     int              `yaml:"number" json:"number"`
	URL        string           `yaml:"url" json:"url"`
	Title      string           `yaml:"title" json:"title"`
	Branch     string           `yaml:"branch" json:"branch"`
	BaseBranch string           `yaml:"baseBranch" json:"baseBranch"`
	Status     forge.PullState  `yaml:"status,omitempty" json:"status"`
	DependsOn  []int            `yaml:"dependsOn,flow" json:"dependsOn"`
	Unknown    document.Unknown `yaml:",inline" json:"-"`

	// presumed is set if it is taken for open only because the file does not say how it ended.
	presumed bool
}

// parseState takes an empty file for a new one. An empty name is not checked.
func parseState(file string, data []byte, name string) (State, *document.YAML, error) {
	doc, err := document.ParseYAML(file, data)
	if err != nil || doc.Empty() {
		return State{Version: 1, Spec: name}, doc, err
	}
	var state State
	doc.Decode(&state)
	if err := doc.CheckVersion(&state.Version); err != nil {
		return State{}, nil, err
	}
	if name != "" && state.Spec != name {
		doc.Faultf(&state.Spec, "is %s; it must be the folder's name, %q", document.Quote(state.Spec), name)
	}
	state.checkTasks(doc)
	state.checkWorktrees(doc)
	state.checkPulls(doc)
	return state, doc, doc.Err()
}

func (s *State) checkTasks(doc *document.YAML) {
	lines := map[string]int{}
	for i := range s.Tasks {
		task := &s.Tasks[i]
		checkSet(doc, &task.ID)
		if first, doubled := lines[task.ID]; doubled {
			doc.Faultf(&task.ID, "is %s, as on line %d; each task needs its own id", document.Quote(task.ID), first)
		}
		lines[task.ID] = doc.Line(&task.ID)
		document.OneOf(doc, &task.Status, tasklist.Pending, tasklist.InProgress, tasklist.Completed, tasklist.Blocked)
	}
}

func (s *State) checkWorktrees(doc *document.YAML) {
	for i := range s.Worktrees {
		worktree := &s.Worktrees[i]
		if !absolutePath.MatchString(worktree.Path) {
			doc.Faultf(&worktree.Path, "is %s; it must be an absolute path", document.Quote(worktree.Path))
		}
		checkSet(doc, &worktree.Branch)
		if port := worktree.DevServerPort; port != 0 && (port < MinPort || port > MaxPort) {
			doc.Faultf(&worktree.DevServerPort, "is %d; it must be from %d to %d", port, MinPort, MaxPort)
		}
	}
}

func (s *State) checkPulls(doc *document.YAML) {
	lines := map[int]int{}
	for i := range s.PullRequests {
		pull := &s.PullRequests[i]
		if pull.Number <= 0 {
			doc.Faultf(&pull.Number, "is %d; it must be more than zero", pull.Number)
		} else if first, doubled := lines[pull.Number]; doubled {
			doc.Faultf(&pull.Number, "is %d, as on line %d; list each pull request once", pull.Number, first)
		}
		lines[pull.Number] = doc.Line(&pull.Number)
		if !weburl.Valid(pull.URL) {
			doc.Faultf(&pull.URL, "is %s; it must be an address that starts with https:// or http://", document.Quote(pull.URL))
		}
		checkSet(doc, &pull.Branch)
		checkSet(doc, &pull.BaseBranch)
		if pull.Status == "" {
			pull.Status, pull.presumed = forge.Open, true
		}
		document.OneOf(doc, &pull.Status, forge.Open, forge.Merged, forge.Closed)
	}
	for _, link := range badLinks(s.PullRequests) {
		number := &s.PullRequests[link.pull].DependsOn[link.index]
		if link.cycle {
			doc.Faultf(number, "is %d, which closes a cycle; pull requests cannot depend on each other", *number)
		} else {
			doc.Faultf(number, "is %d; it must be the number of a pull request in this file", *number)
		}
	}
}

func checkSet(doc *document.YAML, field *string) {
	if strings.TrimSpace(*field) == "" {
		doc.Faultf(field, "is missing")
	}
}

// encode keeps the comments of the files that the state came from. Those of a renumbered task follow its title.
// It never says that a pull request is open: the file lands with that pull request, and nothing could correct it on the trunk.
func (s State) encode(from document.Versions) ([]byte, error) {
	s.PullRequests = slices.Clone(s.PullRequests)
	for i, pull := range s.PullRequests {
		if pull.Status != forge.Merged && pull.Status != forge.Closed {
			s.PullRequests[i].Status = ""
		}
	}
	data, err := document.Encode(s, from, "number", "path", "title", "id")
	if err != nil {
		return nil, fmt.Errorf("write the state of %s: %w", s.Spec, err)
	}
	return data, nil
}

// differsInSubstance compares the files that two states make, unless a status settles it sooner.
func (s State) differsInSubstance(other State) (bool, error) {
	if !slices.EqualFunc(s.Tasks, other.Tasks, func(a, b TaskState) bool { return a.Status == b.Status }) {
		return true, nil
	}
	ours, err := s.withoutTimestamps().encode(document.Versions{})
	if err != nil {
		return false, err
	}
	theirs, err := other.withoutTimestamps().encode(document.Versions{})
	return !bytes.Equal(ours, theirs), err
}

// withoutTimestamps also leaves out lastCommit, which every commit of progress would move again.
func (s State) withoutTimestamps() State {
	s.LastActive, s.LastCommit, s.Worktrees = time.Time{}, "", slices.Clone(s.Worktrees)
	for i := range s.Worktrees {
		s.Worktrees[i].LastAccessed = time.Time{}
	}
	return s
}

func (s State) sameTimestamps(other State) bool {
	return s.LastActive.Equal(other.LastActive) && s.LastCommit == other.LastCommit &&
		slices.EqualFunc(s.Worktrees, other.Worktrees, func(a, b Worktree) bool { return a.LastAccessed.Equal(b.LastAccessed) })
}

// stamp is a time as the files hold it.
func stamp(at time.Time) time.Time {
	return at.UTC().Truncate(time.Second)
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
