package spec

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/document"
	"github.com/agentharness/agent-harness/internal/lib/excerpt"
	"github.com/agentharness/agent-harness/internal/spec/tasklist"
)

const (
	// DefaultBudget is about 40,000 tokens, which leaves most of a model's window for the work.
	DefaultBudget = 160 << 10
	// MinBudget has room for the start of a task, and the names of what was left out.
	MinBudget = 4 << 10
	// RecentCommits is how many commits a context shows.
	RecentCommits = 10

	maxComments      = 20
	maxCommentBytes  = 4 << 10
	maxStatusBytes   = 4 << 10
	maxGuidedFolders = 200
)

// AgentContext is what an agent is told, after the budget has been applied.
type AgentContext struct {
	// Current holds the tasks to do. A prompt has one of them, and then Shared.
	Current      []Assignment    `json:"currentTasks"`
	Instructions string          `json:"instructions,omitempty"`
	Spec         SpecContext     `json:"spec"`
	Git          GitContext      `json:"git"`
	VCS          VCSContext      `json:"vcs"`
	Progress     ProgressContext `json:"progress"`
	// Documents holds the rest: agent instructions, constitution, data model, contracts.
	Documents []Document `json:"documents"`
	// Omitted names the files and parts that were left out.
	Omitted []string `json:"omitted"`

	sections []string
	reserve  int // for naming what was omitted
}

// Assignment is a task and the words that ask for it.
type Assignment struct {
	ID     string `json:"id"`
	Title  string `json:"title"`
	Prompt string `json:"prompt"`
}

// SpecContext is the spec's own files. Number is zero unless the folder has a plain one.
type SpecContext struct {
	Number  int             `json:"number"`
	Slug    string          `json:"slug"`
	Path    string          `json:"path"`
	Content string          `json:"content"`
	Tasks   []tasklist.Task `json:"tasks"`
	Plan    string          `json:"plan"`
}

// GitContext is where the work happens.
type GitContext struct {
	Branch        string   `json:"branch"`
	RecentCommits []Commit `json:"recentCommits"` // newest first
	Status        string   `json:"status"`
}

// Commit is one line of history.
type Commit struct {
	ID      string    `json:"id"`
	Author  string    `json:"author"`
	Date    time.Time `json:"date"`
	Subject string    `json:"subject"`
}

// VCSContext is what goes on at the forge.
type VCSContext struct {
	OpenPRs  []PullSummary `json:"openPRs"`
	Comments []Comment     `json:"comments"` // oldest first
}

// Comment is a comment on a pull request.
type Comment struct {
	Pull      int       `json:"pull"`
	Author    string    `json:"author"`
	CreatedAt time.Time `json:"createdAt"`
	Body      string    `json:"body"`
}

// ProgressContext is the state and the operations that have not ended.
type ProgressContext struct {
	CurrentState State       `json:"currentState"`
	PendingOps   []Operation `json:"pendingOps"`
}

// Document is a file of the repository.
type Document struct {
	Path    string `json:"path"`
	Content string `json:"content"`
}

// Section is a part of a context, with the name by which it is said to be left out.
type Section struct{ Name, Text string }

// ContextInput is what a context needs from outside the spec's files.
type ContextInput struct {
	// Tasks are the tasks to be done, from Select. There may be none.
	Tasks []tasklist.Task
	// Instructions are a person's extra words for this run.
	Instructions string
	Git          GitContext
	Pulls        []ForgePull
	// Comments must already be only those of people and bots who may instruct the agent.
	Comments []forge.Comment
	// Lead comes right after the instructions.
	Lead []Section
	// Paths name the files that the work is about. The guidance for their folders is added.
	Paths []string
	// Spent is what the longest prompt has besides Shared, if the caller has made that.
	Spent int
	// Budget bounds one task's prompt and Shared together, in bytes. Zero means DefaultBudget.
	Budget int
}

// Context gathers what an agent needs, the most useful first, until the budget
// is spent. A file goes in whole, or is named so that the agent can open it.
func (s *Spec) Context(in ContextInput) (*AgentContext, error) {
	b := newBuilder(s.fsys, in)
	c := b.context
	c.Spec.Number, _ = strconv.Atoi(s.Number)
	c.Spec.Slug, c.Spec.Path, c.Progress.CurrentState = s.Slug, s.Path, s.State()
	var err error
	c.Current, err = s.Assignments(in.Tasks, b.budget)
	if err != nil {
		return nil, err
	}
	b.addLead(in)
	summary := s.Summary(in.Pulls)
	b.addMission(s, in.Tasks)
	b.addProgress(summary)
	b.addGit(in.Git)
	b.addPulls(summary.Pulls)
	c.Spec.Content = b.firstFile(s.File("spec.md"), s.File("requirements.md"), s.File("proposal.md")).Content
	b.addComments(in.Comments)
	c.Spec.Plan = b.firstFile(s.File("plan.md"), s.File("design.md")).Content
	for _, dir := range s.above() { // a package of a monorepo has guidance of its own
		b.addGuidance(dir)
		b.addDocument(under(dir, ".specify/memory/constitution.md", "memory/constitution.md", "constitution.md", "openspec/project.md")...)
	}
	b.addGuidanceFor(in.Paths)
	if s.hasList && b.firstFile(s.File(TasksFile)).Path != "" {
		c.Spec.Tasks = s.Tasks()
	} else if s.hasList {
		c.Progress.CurrentState.Tasks = slices.Concat([]TaskState{}, summary.InProgress, summary.Blockers)
	}
	b.addDocument(s.File("data-model.md"))
	b.addFolder(s.File("contracts"))
	b.addFolder(s.File("specs"))
	for _, dir := range s.above() {
		b.addFolder(path.Join(dir, ".kiro/steering"))
	}
	b.addDocument(s.File("research.md"))
	b.addDocument(s.File("quickstart.md"))
	return c, b.err
}

// ContextWithoutSpec is Context for work that belongs to none.
func ContextWithoutSpec(fsys fs.FS, in ContextInput) (*AgentContext, error) {
	b := newBuilder(fsys, in)
	b.addLead(in)
	b.addGit(in.Git)
	b.addComments(in.Comments)
	b.addGuidanceFor(in.Paths)
	return b.context, b.err
}

// Assignments words tasks, each within half of a budget.
func (s *Spec) Assignments(tasks []tasklist.Task, budget int) ([]Assignment, error) {
	assignments := []Assignment{}
	for _, task := range tasks {
		prompt, err := s.prompt(task.ID, budget/2)
		if err != nil {
			return nil, err
		}
		assignments = append(assignments, Assignment{task.ID, task.Title, prompt})
	}
	return assignments, nil
}

func under(dir string, names ...string) []string {
	for i, name := range names {
		names[i] = path.Join(dir, name)
	}
	return names
}

// builder spends a budget. It keeps the first error of the file system.
type builder struct {
	fsys      fs.FS
	context   *AgentContext
	budget    int
	bytesLeft int
	seen      map[string]bool
	err       error
}

func newBuilder(fsys fs.FS, in ContextInput) *builder {
	c := &AgentContext{
		Current: []Assignment{}, Documents: []Document{}, Omitted: []string{},
		Spec:     SpecContext{Tasks: []tasklist.Task{}},
		Git:      GitContext{Branch: in.Git.Branch, RecentCommits: []Commit{}},
		VCS:      VCSContext{OpenPRs: []PullSummary{}, Comments: []Comment{}},
		Progress: ProgressContext{PendingOps: []Operation{}},
	}
	budget := max(cmp.Or(in.Budget, DefaultBudget), MinBudget)
	c.reserve = min(budget/8, 4<<10)
	return &builder{fsys: fsys, context: c, budget: budget, bytesLeft: budget - c.reserve, seen: map[string]bool{}}
}

// addLead first makes room for the longest prompt.
func (b *builder) addLead(in ContextInput) {
	c, longest := b.context, in.Spent
	for _, task := range c.Current {
		longest = max(longest, len(task.Prompt))
	}
	b.bytesLeft = max(b.bytesLeft-longest-len(sectionGap), 0)
	c.Instructions = excerpt.Start(strings.TrimSpace(in.Instructions), b.budget/4)
	if c.Instructions != "" {
		section := "# Extra instructions for this run\n\n" + c.Instructions
		b.bytesLeft = max(b.bytesLeft, len(section)+len(sectionGap)) // they are the request, and no file has them
		b.add("the extra instructions", section)
	}
	for _, section := range in.Lead {
		b.add(section.Name, section.Text)
	}
}

func (b *builder) addGuidance(dir string) {
	b.addDocument(under(dir, "AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md")...)
}

// addGuidanceFor goes from the root down to each path, a level at a time.
func (b *builder) addGuidanceFor(paths []string) {
	dirs := map[string]bool{}
	for _, name := range paths {
		for dir := path.Dir(name); dir != "." && fs.ValidPath(dir); dir = path.Dir(dir) {
			dirs[dir] = true
		}
	}
	sorted := slices.SortedFunc(maps.Keys(dirs), func(x, y string) int {
		return cmp.Or(strings.Count(x, "/")-strings.Count(y, "/"), strings.Compare(x, y))
	})
	b.addGuidance(".")
	for _, dir := range sorted[:min(len(sorted), maxGuidedFolders)] {
		b.addGuidance(dir)
	}
}

// add reports whether a section fitted; if not, its name is noted.
func (b *builder) add(name, section string) bool {
	cost := len(section) + len(sectionGap)
	if cost > b.bytesLeft {
		b.context.Omitted = append(b.context.Omitted, name)
		return false
	}
	b.bytesLeft -= cost
	b.context.sections = append(b.context.sections, section)
	return true
}

// firstFile adds the first of these that is a file. It returns nothing if that does not fit.
func (b *builder) firstFile(names ...string) Document {
	for _, name := range names {
		if b.seen[name] { // .specify/memory is found from two folders
			break
		}
		if checkNoLinks(b.fsys, path.Dir(name)) != nil {
			continue
		}
		info, err := lstat(b.fsys, name)
		if err == nil && info.Mode().IsRegular() {
			b.seen[name] = true
			return b.file(name, info.Size())
		}
		b.check(err)
	}
	return Document{}
}

func (b *builder) file(name string, size int64) Document {
	var data []byte
	var err error
	if size <= int64(b.bytesLeft) {
		data, err = fs.ReadFile(b.fsys, name)
		if err == nil {
			data, err = document.UTF8(data)
		}
		b.check(err)
	}
	if size > int64(b.bytesLeft) || slices.Contains(data, 0) {
		b.context.Omitted = append(b.context.Omitted, name)
		return Document{}
	}
	content := strings.ToValidUTF8(strings.ReplaceAll(string(data), "\r\n", "\n"), "\uFFFD")
	if !b.add(name, "# File: "+name+"\n\n"+excerpt.Quoted(content)) {
		return Document{}
	}
	return Document{Path: name, Content: content}
}

func (b *builder) addDocument(names ...string) {
	if found := b.firstFile(names...); found.Path != "" {
		b.context.Documents = append(b.context.Documents, found)
	}
}

func (b *builder) addFolder(dir string) {
	if checkNoLinks(b.fsys, dir) != nil {
		return
	}
	b.check(fs.WalkDir(b.fsys, dir, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			b.addDocument(name)
		}
		return err
	}))
}

func (b *builder) check(err error) {
	if b.err == nil && !errors.Is(err, fs.ErrNotExist) {
		b.err = err
	}
}
