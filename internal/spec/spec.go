// Package spec is a spec folder: its tasks, state and journal, the context that
// an agent gets from it, and the merges of its progress files. It reads through
// an fs.FS and returns bytes to write.
package spec

import (
	"errors"
	"io/fs"
	"slices"

	"github.com/agentharness/agent-harness/internal/lib/document"
	"github.com/agentharness/agent-harness/internal/lib/refusal"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
	"github.com/agentharness/agent-harness/internal/spec/mission"
	"github.com/agentharness/agent-harness/internal/spec/tasklist"
)

// The files of a spec folder that record progress.
const (
	TasksFile   = "tasks.md"
	ProgressDir = ".progress"
	StateFile   = ProgressDir + "/state.yaml"
	JournalFile = ProgressDir + "/operations.jsonl"
	MissionFile = "mission.json"
	NotesFile   = "mission_progress.txt"
)

// Spec is a loaded folder. Its methods change only memory; Changes says what to write.
type Spec struct {
	Folder
	fsys    fs.FS
	list    *tasklist.List
	hasList bool
	state   State
	// loaded is the state as it was read.
	loaded State
	lines  *document.YAML // of loaded
	// entries holds the state of each task of the list.
	entries []TaskState
	// orphans are entries whose task is no longer in the list.
	orphans []TaskState
	journal *journal
	// mission is set if the list is made of its features.
	mission       *mission.Mission
	missionEdited bool
}

// Load reads a folder's progress files, any of which may be missing. It fails
// if one is damaged or too new, so that such a file is never overwritten.
func Load(fsys fs.FS, folder Folder) (*Spec, error) {
	folder = folder.in(fsys)
	if err := checkNoLinks(fsys, folder.File(ProgressDir)); err != nil {
		return nil, err
	}
	s := &Spec{Folder: folder, fsys: fsys}
	var problems []document.Problem
	for _, load := range []func() error{s.loadList, s.loadMission, s.loadState, s.loadJournal} {
		err := load()
		if invalid, ok := errors.AsType[*document.InvalidError](err); ok {
			problems = append(problems, invalid.Problems...)
		} else if err != nil {
			return nil, err
		}
	}
	if problems != nil {
		return nil, document.Invalid(problems...)
	}
	s.reconcile()
	return s, nil
}

func (s *Spec) loadList() error {
	data, err := readFile(s.fsys, s.File(TasksFile), document.MaxBytes)
	if err == nil {
		s.hasList = data != nil
		s.list, err = tasklist.Parse(s.File(TasksFile), data)
	}
	return err
}

func (s *Spec) loadState() error {
	data, err := readFile(s.fsys, s.File(StateFile), document.MaxBytes)
	if err == nil {
		s.loaded, s.lines, err = parseState(s.File(StateFile), data, s.Name)
		s.state = s.loaded
		s.state.Worktrees, s.state.PullRequests = slices.Clone(s.loaded.Worktrees), slices.Clone(s.loaded.PullRequests)
	}
	return err
}

func (s *Spec) loadJournal() error {
	data, err := readFile(s.fsys, s.File(JournalFile), maxJournalBytes)
	if err == nil {
		s.journal, err = parseJournal(s.File(JournalFile), data)
	}
	return err
}

// Warnings lists what is odd in the files but does not stop their use.
func (s *Spec) Warnings() []document.Problem {
	return slices.Concat(s.list.Warnings, s.journal.warnings)
}

// Tasks lists the tasks with the status that list and state give them together.
func (s *Spec) Tasks() []tasklist.Task {
	return slices.Clone(s.list.Tasks)
}

// Task finds one task by its id, in any case and with any padding.
func (s *Spec) Task(id string) (tasklist.Task, error) {
	i, err := s.find(id)
	if err != nil {
		return tasklist.Task{}, err
	}
	return s.list.Tasks[i], nil
}

func (s *Spec) find(id string) (int, error) {
	if err := s.RequireList(); err != nil {
		return 0, err
	}
	return s.list.Find(id)
}

// Select chooses the tasks to run; tasklist.List.Select has the rules.
func (s *Spec) Select(what string, force bool) (tasklist.Selection, error) {
	if err := errors.Join(s.RequireList(), s.requireApproval()); err != nil {
		return tasklist.Selection{}, err
	}
	return s.list.Select(what, force)
}

// SelectAgain is Select for a request that may name completed tasks.
func (s *Spec) SelectAgain(what string, force bool) (tasklist.Selection, error) {
	if err := errors.Join(s.RequireList(), s.requireApproval()); err != nil {
		return tasklist.Selection{}, err
	}
	return s.list.SelectAgain(what, force)
}

// RequireList fails if the spec has no list of tasks.
func (s *Spec) RequireList() error {
	switch {
	case s.hasList:
		return nil
	case s.isPlan:
		return refusal.Errorf("There is no %s.", s.Path)
	case s.foreignList() != "":
		return tasklist.NotAList(s.File(s.foreignList()), "is not Markdown")
	}
	return refusal.Errorf("%s has no %s yet.", s.Path, TasksFile)
}

// foreignList names the folder's list in a format that is not read, if it has one.
func (s *Spec) foreignList() string {
	return slicesx.Find(ForeignLists, func(name string) bool { return exists(s.fsys, s.File(name)) })
}

// File is a path from the repository's root, and its new contents.
type File struct {
	Path string
	Data []byte
}

// Changes is what differs from the files as they were loaded.
type Changes struct {
	// Files is in the order to write them in: a crash between two loses no tick.
	Files []File
	// Substantial is false if only lastActive, lastCommit or lastAccessed moved.
	Substantial bool
}

// Changes also brings state.yaml into line with boxes that a person ticked.
func (s *Spec) Changes() (Changes, error) {
	changes := Changes{Files: s.missionChanges()}
	if data, changed := s.list.Bytes(); changed {
		changes.Files = append(changes.Files, File{s.File(TasksFile), data})
	}
	if s.journal.changed {
		changes.Files = append(changes.Files, File{s.File(JournalFile), s.journal.bytes()})
	}
	changes.Substantial = changes.Files != nil
	state := s.State()
	substantial, err := state.differsInSubstance(s.loaded)
	if err != nil {
		return Changes{}, err
	}
	if substantial || !state.sameTimestamps(s.loaded) {
		data, err := state.encode(document.Versions{Ours: s.lines})
		if err != nil {
			return Changes{}, err
		}
		changes.Files = append(changes.Files, File{s.File(StateFile), data})
		changes.Substantial = changes.Substantial || substantial
	}
	return changes, s.checkSizes(changes.Files)
}

// checkSizes keeps the harness from writing a file that it would refuse to read.
func (s *Spec) checkSizes(files []File) error {
	for _, file := range files {
		limit := int64(document.MaxBytes)
		if file.Path == s.File(JournalFile) {
			limit = maxJournalBytes
		}
		if err := document.CheckSize(file.Path, int64(len(file.Data)), limit); err != nil {
			return err
		}
	}
	return nil
}

// Needs lists the ids of the unfinished work that a task waits for. A task that is not in the list needs nothing.
func (s *Spec) Needs(id string) []string {
	i, err := s.find(id)
	if err != nil {
		return nil
	}
	return s.list.Needs(i)
}
