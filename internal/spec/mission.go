package spec

import (
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/agentharness/agent-harness/internal/lib/document"
	"github.com/agentharness/agent-harness/internal/lib/refusal"
	"github.com/agentharness/agent-harness/internal/spec/mission"
	"github.com/agentharness/agent-harness/internal/spec/tasklist"
)

var taskStatuses = map[mission.Status]tasklist.Status{mission.Pending: tasklist.Pending, mission.InProgress: tasklist.InProgress, mission.Complete: tasklist.Completed}

// ReadMission reads a folder's mission.json alone. It returns nil if there is none.
func ReadMission(fsys fs.FS, folder Folder) (*mission.Mission, error) {
	if err := checkNoLinks(fsys, path.Dir(folder.File(MissionFile))); err != nil {
		return nil, err
	}
	data, err := readFile(fsys, folder.File(MissionFile), document.MaxBytes)
	if data == nil {
		return nil, err
	}
	return ParseMission(folder.File(MissionFile), data)
}

// ParseMission also refuses features that wait for each other.
func ParseMission(file string, data []byte) (*mission.Mission, error) {
	m, err := mission.Parse(file, data)
	if err == nil {
		err = features(file, m).CheckCycles()
	}
	if err != nil {
		return nil, err
	}
	return m, nil
}

// ParseList reads a task list, or the features of a file whose name ends in .json.
func ParseList(file string, data []byte) (*tasklist.List, error) {
	if !strings.EqualFold(path.Ext(file), path.Ext(MissionFile)) {
		list, err := tasklist.Parse(file, data)
		if err == nil && len(list.Tasks) == 0 && slices.Contains([]string{".yaml", ".yml", ".toml", ".csv", ".xml"}, path.Ext(file)) {
			return nil, tasklist.NotAList(file, "is not Markdown")
		}
		return list, err
	}
	m, err := ParseMission(file, data)
	if (err != nil || m.Objective == "") && path.Base(file) != MissionFile {
		return nil, tasklist.NotAList(file, "is JSON, but no valid mission")
	} else if err != nil {
		return nil, err
	}
	return features(file, m), nil
}

// ReadNotes returns a folder's mission_progress.txt, or nil.
func ReadNotes(fsys fs.FS, folder Folder) ([]byte, error) {
	return readFile(fsys, folder.File(NotesFile), document.MaxBytes)
}

// features makes a task of each feature.
func features(file string, m *mission.Mission) *tasklist.List {
	tasks := make([]tasklist.Task, len(m.Features))
	for i, f := range m.Features {
		tasks[i] = tasklist.Task{ID: f.ID, Title: f.Title(), Status: taskStatuses[f.Status], DependsOn: f.DependsOn, Line: f.Line, Text: f.Description}
	}
	list := tasklist.Of(file, tasks)
	list.Warnings = append(list.Warnings, m.Warnings...)
	return list
}

// loadMission takes the tasks from mission.json, unless tasks.md has some with ids.
func (s *Spec) loadMission() (err error) {
	file := s.File(MissionFile)
	if s.list == nil {
		return nil
	} else if len(s.list.Tasks) > 0 && !s.list.NamesByPlace() {
		if exists(s.fsys, file) {
			s.list.Warnings = append(s.list.Warnings, document.Problem{File: file, Message: "it is not used, since " + TasksFile + " has tasks; give it a folder of its own"})
		}
		return nil
	}
	s.mission, err = ReadMission(s.fsys, s.Folder)
	if s.mission != nil {
		s.list, s.hasList = features(file, s.mission), true
	}
	return err
}

// Mission returns the mission with its progress so far, or nil if the spec is not one.
func (s *Spec) Mission() *mission.Mission {
	if s.mission == nil {
		return nil
	}
	m := *s.mission
	m.Features = slices.Clone(m.Features)
	for i, task := range s.list.Tasks {
		switch {
		case m.Status == mission.Planning:
		case task.Status == tasklist.Completed:
			m.Features[i].Status = mission.Complete
		case task.Status != tasklist.Pending: // only state.yaml has a word for blocked
			m.Features[i].Status = mission.InProgress
		}
	}
	m.Settle()
	return &m
}

// RequireMission is Mission, with an error for a spec that is not one.
func (s *Spec) RequireMission() (*mission.Mission, error) {
	switch {
	case s.mission != nil:
		return s.Mission(), nil
	case s.isPlan:
		return nil, refusal.Errorf("%s is a list of tasks, not a mission. A mission needs a folder of its own.", s.Path)
	case len(s.list.Tasks) > 0:
		return nil, refusal.Errorf("%s has tasks in %s, so it is not a mission. A mission needs a folder of its own.", s.Path, TasksFile)
	}
	return nil, refusal.Errorf(`%s has no %s. "plan TEXT" writes one.`, s.Path, MissionFile)
}

// Approve lets a mission's features be run. It is safe to repeat.
func (s *Spec) Approve() error {
	m, err := s.RequireMission()
	switch {
	case err != nil:
		return err
	case len(m.Questions) > 0:
		return refusal.Errorf(`The plan still has open questions. "answer" answers them, and "revise" has the agent decide.`)
	case len(m.Features) == 0:
		return refusal.Errorf("%s has no features under \"tasks\", so there is nothing to approve.", s.File(MissionFile))
	case m.Status == mission.Planning:
		s.mission.Status, s.missionEdited = mission.InProgress, true
	}
	return nil
}

// Clarify stores the answers to a mission's questions.
func (s *Spec) Clarify(answers []mission.Clarification) error {
	_, err := s.RequireMission()
	if err == nil {
		s.mission.Clarify(answers)
		s.mission.Status, s.missionEdited = mission.Planning, true
	}
	return err
}

// requireApproval is the first half of the gate. The second, mission.Gate, is out of an agent's reach.
func (s *Spec) requireApproval() error {
	if s.mission != nil && s.mission.Status == mission.Planning {
		return refusal.Errorf(`The mission in %s is still %s, and nothing is run before "approve".`, s.Path, mission.Planning)
	}
	return nil
}

// missionChanges leaves an untidy file as it is until there is something to record.
func (s *Spec) missionChanges() []File {
	m := s.Mission()
	sameStatus := func(a, b mission.Feature) bool { return a.Status == b.Status }
	if m == nil || !s.missionEdited && slices.EqualFunc(m.Features, s.mission.Features, sameStatus) {
		return nil
	}
	return []File{{s.File(MissionFile), m.Bytes()}}
}

// MissionSummary is where a mission stands.
type MissionSummary struct {
	Objective     string         `json:"objective"`
	Status        mission.Status `json:"status"`
	OpenQuestions int            `json:"openQuestions"`
}

func (s *Spec) summariseMission(summary *Summary) {
	m := s.Mission()
	if m == nil {
		return
	}
	summary.Mission = &MissionSummary{Objective: m.Objective, Status: m.Status, OpenQuestions: len(m.Questions)}
	summary.Headline = fmt.Sprintf("mission %s, %d/%d features%s", m.Status, summary.Tasks.Completed, summary.Tasks.Total, summary.pullsHeadline())
	for i, feature := range m.Features {
		summary.Phases[i].Title = feature.ID + " " + feature.Title()
	}
	switch {
	case len(summary.OpenOps) > 0:
	case len(m.Questions) > 0:
		summary.Next = Action{Text: "Answer the plan's questions.", Command: "answer"}
	case len(m.Features) == 0:
		summary.Next = Action{Text: "Have the features planned.", Command: "revise"}
	case m.Status == mission.Planning:
		summary.Next = Action{Text: "Read the plan, then approve or revise it.", Command: "approve"}
	case len(summary.Blockers) > 0:
		summary.Next = Action{Text: "Clear what blocks the mission, then go on.", Command: "retry"}
	case summary.Next.Command != "":
		summary.Next = Action{Text: "Go on with the remaining features.", Command: "approve"}
	}
}
