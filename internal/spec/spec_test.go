package spec_test

import (
	"encoding/json"
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/refusal"
	"github.com/agentharness/agent-harness/internal/spec"
	"github.com/agentharness/agent-harness/internal/spec/tasklist"
)

const (
	dir         = "specs/006-shelves"
	tasksPath   = dir + "/tasks.md"
	statePath   = dir + "/.progress/state.yaml"
	journalPath = dir + "/.progress/operations.jsonl"

	threeTasks = "## Phase 1: Setup\r\n- [ ] T001 Create the module\r\n- [ ] T002 Add the linter\r\n\r\n### T003 Write the loader\r\n"
	stateHead  = "version: 1\nspec: 006-shelves\nlastActive: 2026-03-01T09:00:00Z\n"
	openLine   = `{"id":"op-001","type":"branch_create","state":"in_progress","startedAt":"2026-03-01T09:00:00Z","data":{"branch":"006-shelves","from":"main"}}`
)

var noon = time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC)

// files is a repository, by path.
type files map[string]string

func (f files) fs() fstest.MapFS {
	fsys := fstest.MapFS{}
	for path, text := range f {
		fsys[path] = &fstest.MapFile{Data: []byte(text)}
	}
	return fsys
}

func (f files) load(t require.TestingT) *spec.Spec {
	s, err := spec.Load(f.fs(), spec.FolderAt(dir))
	require.NoError(t, err)
	return s
}

func (f files) save(t require.TestingT, s *spec.Spec) spec.Changes {
	changes, err := s.Changes()
	require.NoError(t, err)
	for _, file := range changes.Files {
		f[file.Path] = string(file.Data)
	}
	return changes
}

func statuses(s *spec.Spec) string {
	var all []string
	for _, task := range s.Tasks() {
		all = append(all, task.ID+" "+string(task.Status))
	}
	return strings.Join(all, ", ")
}

func pull(number int, branch, base string, state forge.PullState) forge.Pull {
	return forge.Pull{Number: number, URL: "https://example.com/pull/" + branch, Title: "Part " + branch, Branch: branch, Base: base, State: state}
}

func TestARunIsRecorded(t *testing.T) {
	repo := files{tasksPath: threeTasks}
	s := repo.load(t)
	require.NoError(t, s.Start("t1", "claude", noon))
	require.NoError(t, s.Complete("T01", noon.Add(time.Minute)))
	require.NoError(t, s.Start("T002", "claude", noon))
	require.NoError(t, s.Block("T002", "lint: 3 errors", noon))
	require.NoError(t, s.MarkDone("T003", noon))
	require.NoError(t, s.AddWorktree(spec.Worktree{Path: "/trees/a", Branch: "006-shelves/a", CreatedAt: noon, DevServerPort: 4000}))
	s.TrackPulls(pull(7, "a", "main", forge.Open))
	s.SetLastCommit("1234567")
	repo.save(t, s)

	assert.Equal(t, strings.Replace(threeTasks, "[ ]", "[x]", 1), repo[tasksPath])
	assert.Equal(t, `version: 1
spec: 006-shelves
lastActive: 2026-03-02T12:01:00Z
lastCommit: "1234567"
tasks:
  - id: T001
    title: Create the module
    status: completed
    assignedTo: claude
    startedAt: 2026-03-02T12:00:00Z
    completedAt: 2026-03-02T12:01:00Z
  - id: T002
    title: Add the linter
    status: blocked
    assignedTo: claude
    startedAt: 2026-03-02T12:00:00Z
    blockedReason: 'lint: 3 errors'
  - id: T003
    title: Write the loader
    status: completed
    startedAt: 2026-03-02T12:00:00Z
    completedAt: 2026-03-02T12:00:00Z
worktrees:
  - path: /trees/a
    branch: 006-shelves/a
    createdAt: 2026-03-02T12:00:00Z
    lastAccessed: 2026-03-02T12:00:00Z
    devServerPort: 4000
pullRequests:
  - number: 7
    url: https://example.com/pull/a
    title: Part a
    branch: a
    baseBranch: main
    dependsOn: []
`, repo[statePath])

	s = repo.load(t)
	assert.Equal(t, "T001 completed, T002 blocked, T003 completed", statuses(s))
	assert.Empty(t, repo.save(t, s).Files)
	s.Touch(noon.Add(time.Hour))
	s.AccessWorktree("/trees/a", noon.Add(time.Hour))
	s.SetLastCommit("89abcde")
	changes := repo.save(t, s)
	assert.Len(t, changes.Files, 1)
	assert.False(t, changes.Substantial)
	s.RemoveWorktree("/trees/a", noon)
	assert.True(t, repo.save(t, s).Substantial)
}

func TestOnlyLegalTransitions(t *testing.T) {
	s := files{tasksPath: threeTasks}.load(t)
	assert.ErrorContains(t, s.Complete("T001", noon), "T001 (specs/006-shelves/tasks.md:2) is pending")
	assert.ErrorContains(t, s.Block("T001", "why", noon), "Only a task that is in_progress can become blocked")
	require.NoError(t, s.Start("T001", "", noon))
	require.NoError(t, s.Block("T001", "why", noon))
	assert.ErrorContains(t, s.Complete("T001", noon), "is blocked")
	require.NoError(t, s.Start("T001", "", noon))
	assert.Empty(t, s.State().Tasks[0].BlockedReason)
	require.NoError(t, s.Complete("T001", noon))
	require.NoError(t, s.Complete("T001", noon.Add(time.Hour)))
	assert.Equal(t, noon, s.State().Tasks[0].CompletedAt)
	err := s.Start("T001", "", noon)
	assert.ErrorContains(t, err, "is completed")
	assert.True(t, refusal.Is(err))
}

func TestAPersonsBoxCounts(t *testing.T) {
	repo := files{
		tasksPath: "- [x] T001 a\n- [ ] T002 b\n- [-] T003 c\n### T005 Renumbered\n### T004 New\n",
		statePath: stateHead + `tasks:
  - {id: T001, title: a, status: blocked, blockedReason: stuck}
  - {id: T002, title: b, status: completed, completedAt: 2026-03-01T09:00:00Z}
  - {id: T003, title: c, status: in_progress}
  - {id: T004, title: Renumbered, status: completed}
  - {id: T008, title: Removed when done, status: completed}
  - {id: T009, title: Removed unstarted, status: pending}
`}
	s := repo.load(t)
	assert.Equal(t, "T001 completed, T002 pending, T003 skipped, T005 completed, T004 pending", statuses(s))
	assert.True(t, repo.save(t, s).Substantial)
	assert.Equal(t, []spec.TaskState{
		{ID: "T001", Title: "a", Status: tasklist.Completed},
		{ID: "T002", Title: "b", Status: tasklist.Pending},
		{ID: "T003", Title: "c", Status: tasklist.Pending},
		{ID: "T005", Title: "Renumbered", Status: tasklist.Completed},
		{ID: "T004", Title: "New", Status: tasklist.Pending},
		{ID: "T008", Title: "Removed when done", Status: tasklist.Completed},
	}, repo.load(t).State().Tasks)
}

func TestAParentIsTickedWithItsLastPart(t *testing.T) {
	repo := files{tasksPath: "- [ ] 1. a\n  - [ ] 1.1 b\n  - [ ] 1.2 c\n  - [ ]* 1.3 d\n- [ ] 2. e\n- [ ] 2.1 f\n"}
	s := repo.load(t)
	require.NoError(t, s.MarkDone("1.1", noon))
	assert.Contains(t, statuses(s), "1 pending")
	require.NoError(t, s.MarkDone("1.2", noon))
	require.NoError(t, s.MarkDone("2", noon))
	repo.save(t, s)
	assert.Equal(t, "- [x] 1. a\n  - [x] 1.1 b\n  - [x] 1.2 c\n  - [ ]* 1.3 d\n- [x] 2. e\n- [x] 2.1 f\n", repo[tasksPath])
	assert.Equal(t, "5/5 tasks, no PRs", s.Summary(nil).Headline)
}

func TestUnknownFieldsSurvive(t *testing.T) {
	repo := files{
		tasksPath: threeTasks,
		statePath: "\ufeff" + strings.ReplaceAll(stateHead+`team: &team {name: storage, size: 3}
tasks:
  - {id: T001, title: Create the module, status: pending, estimate: 2h, owner: *team}
worktrees:
  - {path: 'C:\trees\a', branch: 006-shelves/a, host: laptop}
pullRequests:
  - {number: 7, url: "https://example.com/7", branch: a, baseBranch: main, status: open, labels: [x]}`, "\n", "\r\n"),
		journalPath: "\ufeff\r\n" + `{"by": "me", "id":"op-001","type":"branch_create","state":"pending","data":{"branch":"b","from":"main","note":"<&>"}}` + "\r\n\r\n",
	}
	s := repo.load(t)
	require.NoError(t, s.MarkDone("T001", noon))
	s.TrackPulls(pull(7, "a", "main", forge.Merged))
	require.NoError(t, s.Record(s.OpenOperations()[0].Completed(noon)))
	repo.save(t, s)
	for _, kept := range []string{"team: {name: storage, size: 3}", "estimate: 2h", "owner: {name: storage, size: 3}", "host: laptop", "labels: [x]"} {
		assert.Contains(t, repo[statePath], kept)
	}
	assert.Equal(t, `{"id":"op-001","type":"branch_create","state":"completed","startedAt":"2026-03-02T12:00:00Z","completedAt":"2026-03-02T12:00:00Z",`+
		`"data":{"branch":"b","from":"main","note":"<&>"},"by":"me"}`+"\n", repo[journalPath])
}

func TestEveryFaultIsReportedAtOnce(t *testing.T) {
	_, err := spec.Load(files{
		statePath: `version: 1
spec: 007-other
lastActive: yesterday
tasks:
  - {id: T001, status: done}
  - {id: T001, stauts: pending}
worktrees:
  - {path: trees/a, branch: a, devServerPort: 80}
pullRequests:
  - {number: 0, url: "ftp://x", branch: a, baseBranch: main, status: draft}
  - {number: 1, url: "https://x", branch: a, baseBranch: b, status: open, dependsOn: [2, 9]}
  - {number: 2, url: "https://x", branch: b, status: open, dependsOn: [1]}
`,
		journalPath: openLine + "\n" + openLine + `
{"id":"b","type":"deploy","state":"done","data":{}}
{"id":"c","type":"pr_update_base","state":"failed","startedAt":"soon","data":{"prNumber":"7"}}
{"id":"d","type":"pr_create","state":"in_progress","data":{"branch":"a"}}
{"id":"torn, but not last
[]`,
	}.fs(), spec.FolderAt(dir))
	require.True(t, refusal.Is(err))
	assert.Equal(t, []string{
		`operations.jsonl:2: id is "op-001", as on line 1; each operation needs its own id`,
		`operations.jsonl:3: state is "done"; it must be pending, in_progress, completed, failed or rolled_back`,
		`operations.jsonl:3: type is "deploy"; it must be branch_create, context_inject, pr_chain_init, pr_create, pr_update_base, worktree_create or worktree_delete`,
		`operations.jsonl:4: startedAt is "soon"; it must be an ISO 8601 time such as 2026-01-11T14:32:00Z`,
		`operations.jsonl:4: completedAt is missing; an operation that is failed needs it`,
		`operations.jsonl:4: error is missing; an operation that is failed needs it`,
		`operations.jsonl:4: data.prNumber is a JSON string; it must be a whole number`,
		`operations.jsonl:5: startedAt is missing; an operation that is in_progress needs it`,
		`operations.jsonl:5: data.base is missing; a pr_create operation needs it`,
		`operations.jsonl:6: this is not valid JSON: unexpected end of JSON input`,
		`operations.jsonl:7: the line is a JSON array; it must be an object`,
		`state.yaml:2: spec is "007-other"; it must be the folder's name, "006-shelves"`,
		`state.yaml:3: lastActive is "yesterday"; it must be an ISO 8601 time such as 2026-01-11T14:32:00Z`,
		`state.yaml:5: tasks[0].status is "done"; it must be pending, in_progress, completed or blocked`,
		`state.yaml:6: tasks[1].id is "T001", as on line 5; each task needs its own id`,
		`state.yaml:6: tasks[1].status is missing; it must be pending, in_progress, completed or blocked`,
		`state.yaml:6: "tasks[1].stauts" is not a known key; did you mean "status"?`,
		`state.yaml:8: worktrees[0].path is "trees/a"; it must be an absolute path`,
		`state.yaml:8: worktrees[0].devServerPort is 80; it must be from 1024 to 65535`,
		`state.yaml:10: pullRequests[0].number is 0; it must be more than zero`,
		`state.yaml:10: pullRequests[0].url is "ftp://x"; it must be an address that starts with https:// or http://`,
		`state.yaml:10: pullRequests[0].status is "draft"; it must be open, merged or closed`,
		`state.yaml:11: pullRequests[1].dependsOn[1] is 9; it must be the number of a pull request in this file`,
		`state.yaml:12: pullRequests[2].baseBranch is missing`,
		`state.yaml:12: pullRequests[2].dependsOn[0] is 1, which closes a cycle; pull requests cannot depend on each other`,
	}, strings.Split(strings.ReplaceAll(err.Error(), dir+"/.progress/", ""), "\n"))
}

func TestFilesThatAreNeverOverwritten(t *testing.T) {
	link := &fstest.MapFile{Mode: fs.ModeSymlink, Data: []byte("../../elsewhere")}
	for want, fsys := range map[string]fstest.MapFS{
		"upgrade harness":                    files{statePath: "version: 2\nspec: [new, shape]"}.fs(),
		"not valid YAML":                     files{statePath: stateHead + "tasks: ["}.fs(),
		"jsonl:2: a merge conflict":          files{journalPath: openLine + "\n<<<<<<< HEAD\n"}.fs(),
		"the limit is 50 MiB":                {journalPath: {Data: make([]byte, 50<<20+1)}},
		".progress: this is a symbolic link": {dir + "/.progress": link},
		"tasks.md: this is a symbolic link":  {tasksPath: link},
		"specs: this is a symbolic link":     {"specs": link},
		".progress: this must be a folder":   files{dir + "/.progress": ""}.fs(),
	} {
		_, err := spec.Load(fsys, spec.FolderAt(dir))
		assert.ErrorContains(t, err, want)
		assert.True(t, refusal.Is(err), want)
	}
}

func TestATornJournalKeepsTheRest(t *testing.T) {
	second := strings.Replace(openLine, "op-001", "op-002", 1)
	for cut := 1; cut < len(second); cut++ {
		repo := files{journalPath: openLine + "\n" + second[:cut]}
		s := repo.load(t)
		require.Len(t, s.Warnings(), 1)
		assert.Equal(t, 2, s.Warnings()[0].Line)
		require.NoError(t, s.Record(spec.Begin(spec.WorktreeDelete{Path: "/a"}, noon)))
		repo.save(t, s)
		assert.True(t, strings.HasPrefix(repo[journalPath], openLine+"\n{"))
		assert.Len(t, repo.load(t).OpenOperations(), 2)
	}
}

func TestRecordRewritesOneLine(t *testing.T) {
	repo := files{}
	s := repo.load(t)
	payloads := []spec.Payload{
		spec.WorktreeCreate{Branch: "a", Path: "/a"}, spec.WorktreeDelete{Path: "/a"}, spec.BranchCreate{Branch: "a", From: "main"},
		spec.PRChainInit{Branches: []string{"a"}, BaseRef: "main"}, spec.PRCreate{Branch: "a", Base: "main", Title: "A"},
		spec.PRUpdateBase{PRNumber: 7, NewBase: "main"}, spec.ContextInject{Agent: "claude", SpecPath: dir, Commits: 10},
	}
	for _, payload := range payloads {
		require.NoError(t, s.Record(spec.Begin(payload, noon)))
	}
	repo.save(t, s)
	s = repo.load(t)
	open := s.OpenOperations()
	require.Len(t, open, len(payloads))
	for i, op := range open {
		assert.Equal(t, payloads[i], op.Data)
	}

	failed := open[0].Failed(noon, "disk full")
	stored, err := json.Marshal(failed)
	require.NoError(t, err)
	var restored spec.Operation
	require.NoError(t, json.Unmarshal(stored, &restored))
	require.NoError(t, s.Record(restored))
	assert.ErrorContains(t, s.Record(open[0].Completed(noon)), "is failed, and cannot become completed")
	require.NoError(t, s.Record(failed.RolledBack(noon)))
	assert.ErrorContains(t, s.Record(spec.Begin(spec.PRCreate{}, noon)), "data.branch is missing")
	repo.save(t, s)
	assert.Equal(t, len(payloads), strings.Count(repo[journalPath], "\n"))
	assert.Contains(t, repo[journalPath], `"state":"rolled_back"`)

	s = repo.load(t)
	for _, earlier := range []spec.Operation{open[0], failed, open[1]} {
		require.NoError(t, s.Record(earlier))
	}
	assert.Empty(t, repo.save(t, s).Files)
}

func TestDependsOnFollowsTheChain(t *testing.T) {
	s := files{}.load(t)
	dependsOn := func() map[int][]int {
		all := map[int][]int{}
		for _, p := range s.State().PullRequests {
			all[p.Number] = p.DependsOn
		}
		return all
	}
	s.TrackPulls(pull(3, "c", "b", forge.Open))
	s.TrackPulls(pull(2, "b", "a", forge.Open), pull(1, "a", "main", forge.Open))
	assert.Equal(t, map[int][]int{1: {}, 2: {1}, 3: {2}}, dependsOn())

	s.TrackPulls(pull(2, "b", "main", forge.Open), pull(1, "a", "main", forge.Merged), pull(3, "c", "main", forge.Open))
	assert.Equal(t, map[int][]int{1: {}, 2: {1}, 3: {}}, dependsOn(), "a merged parent stays, and one that was left goes")

	s.TrackPulls(pull(1, "a", "main", forge.Open), pull(2, "b", "c", forge.Open), pull(3, "c", "b", forge.Open))
	assert.Equal(t, forge.Merged, s.State().PullRequests[2].Status)
	repo := files{}
	repo.save(t, s)
	repo.load(t) // a cycle of bases does not make the file invalid
}

func TestSummarySaysWhatIsNext(t *testing.T) {
	repo := files{tasksPath: threeTasks + "- [-] T005 Dropped\n"}
	s := repo.load(t)
	assert.Equal(t, spec.Action{Text: "Start T001.", Command: "run T001"}, s.Summary(nil).Next)

	require.NoError(t, s.MarkDone("T001", noon))
	require.NoError(t, s.Start("T003", "", noon))
	s.TrackPulls(pull(1, "a", "main", forge.Open), pull(2, "b", "a", forge.Open), pull(4, "d", "main", forge.Closed))
	assert.Equal(t, "Go on with T003.", s.Summary(nil).Next.Text)

	onForge := []spec.ForgePull{{Pull: pull(2, "b", "a", forge.Open), Review: forge.Approved}}
	assert.Equal(t, "Go on with T003.", s.Summary(onForge).Next.Text, "its parent must merge first")
	onForge = append(onForge, spec.ForgePull{Pull: pull(1, "a", "main", forge.Merged)})
	summary := s.Summary(onForge)
	assert.Equal(t, "1/3 tasks, 1/2 PRs merged", summary.Headline)
	assert.Equal(t, spec.TaskCounts{Total: 3, Completed: 1, InProgress: 1, Pending: 1, Skipped: 1}, summary.Tasks)
	assert.Equal(t, "Merge #2, which is approved.", summary.Next.Text)
	assert.Equal(t, forge.Open, s.State().PullRequests[0].Status, "a summary records nothing")

	onForge[0].Review = forge.ChangesRequested
	assert.Equal(t, "Make the changes requested on #2.", s.Summary(onForge).Next.Text)
	require.NoError(t, s.Block("T003", "no database", noon))
	assert.Equal(t, "no database", s.Summary(onForge).Blockers[0].BlockedReason)
	assert.Equal(t, "run T003", s.Summary(onForge).Next.Command)
}

func TestAReformattedJournalIsNamed(t *testing.T) {
	for _, text := range []string{"[" + openLine + "]", "[\n" + openLine + "\n]", strings.Replace(openLine, "{", "{\n", 1)} {
		_, err := spec.Load(files{journalPath: text}.fs(), spec.FolderAt(dir))
		assert.EqualError(t, err, journalPath+":1: a journal has one JSON object on each line, with no list around them and no line breaks inside")
	}
}

func TestAPartUnderATickedTaskHoldsUpTheWhole(t *testing.T) {
	s := files{tasksPath: "- [ ] 1. a\n  - [x] 1.1 b\n    - [ ] 1.1.1 c\n  - [ ] 1.2 d\n"}.load(t)
	require.NoError(t, s.MarkDone("1.2", noon))
	assert.Equal(t, "1 pending, 1.1 completed, 1.1.1 pending, 1.2 completed", statuses(s))
	require.NoError(t, s.MarkDone("1.1", noon))
	assert.Equal(t, "1 completed, 1.1 completed, 1.1.1 completed, 1.2 completed", statuses(s))
}

func TestTheStateOfAChecklistFollowsItsTitles(t *testing.T) {
	repo := files{tasksPath: "- [ ] Build\n- [ ] Test\n- [ ] Ship\n- [ ] Test\n"}
	s := repo.load(t)
	require.NoError(t, s.Start("4", "claude", noon))
	require.NoError(t, s.Block("4", "no network", noon))
	repo.save(t, s)
	repo[tasksPath] = "- [ ] Plan\n- [ ] Ask\n" + repo[tasksPath]
	assert.Equal(t, "1 pending, 2 pending, 3 pending, 4 pending, 5 pending, 6 blocked", statuses(repo.load(t)))
}

func TestAChecklistBesideAMissionLeavesItInUse(t *testing.T) {
	s := files{tasksPath: "- [ ] a note", missionPath: `{"mission": "m", "status": "planning", "tasks": []}`}.load(t)
	assert.NotNil(t, s.Mission())
}
