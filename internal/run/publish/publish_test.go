package publish

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/job"
	"github.com/agentharness/agent-harness/internal/run/kinds"
	"github.com/agentharness/agent-harness/internal/spec"
	"github.com/agentharness/agent-harness/internal/spec/tasklist"
)

const recorded = "Record T003 as completed"

func (b *bench) count() {
	b.commit("work", "count", "3\n")
	b.succeed()
}

func TestWorkThatIsNotPublished(t *testing.T) {
	for name, c := range map[string]struct {
		// spoil follows sound work on the file "count".
		spoil func(*bench)
		cause job.Cause
		says  string
		keeps string
	}{
		"a damaged bundle": {func(b *bench) { require.NoError(b, os.Truncate(b.Bundle, 300)) }, run.BadBundle, "the bundle is damaged", ""},
		"no bundle":        {func(b *bench) { require.NoError(b, os.Remove(b.Bundle)) }, run.BadBundle, "the runner sent none", ""},
		"another head":     {func(b *bench) { b.Result.Head = b.commit("more") }, run.BadBundle, "another commit than", ""},
		"another base": {func(b *bench) {
			b.git("reset", "--quiet", "--hard", "HEAD~2")
			b.count()
		}, run.BadBundle, "on top of the job's base", ""},
		"a merge": {func(b *bench) {
			b.git("checkout", "--quiet", "HEAD~")
			b.git("merge", "--quiet", "--no-ff", "--no-edit", b.Result.Head)
			b.succeed()
		}, run.BadBundle, "not one line", ""},

		"no commits": {func(b *bench) {
			b.git("reset", "--quiet", "--hard", "HEAD~")
			b.succeed()
		}, job.RunnerFailed, "without the commits", ""},
		"an unfinished task": {func(b *bench) { b.Result.Tasks[0].Outcome = job.Unfinished }, job.RunnerFailed, "without finishing each task", "count"},
		"no check":           {func(b *bench) { b.Result.Verify = job.Verification{} }, job.RunnerFailed, "without a check that passed", "count"},
		"a check of an earlier commit": {func(b *bench) {
			checked := b.Result.Head
			b.commit("unchecked", "count", "4\n")
			b.succeed()
			b.Result.Verify.Commit = checked
		}, job.RunnerFailed, "without checking its last commit", "count count"},
		"old tests that fail for no reason": {func(b *bench) { b.Result.Verify.OldTests = job.Failed }, job.RunnerFailed, "without a reason for the tests", "count"},
		"no review of its criteria":         {func(b *bench) { b.Job.Criteria = "It counts." }, job.ReviewFailed, "gave no verdict", "count"},
		"a missing output":                  {func(b *bench) { b.Job.Outputs = []job.Output{{Places: []string{"report"}}} }, job.RunnerFailed, "reported success, but", "count"},
		"a question":                        {func(b *bench) { b.Result.Stop = &job.Stop{Cause: job.NeedsPerson, Detail: "In dozens?"} }, job.NeedsPerson, "In dozens?", "count"},
		"a filtered file": {func(b *bench) {
			b.commit("leak", "secret", "in the clear\n")
			b.succeed()
			b.Result.Filtered = []string{"secret"}
		}, job.RunnerFailed, "without committing all files", "count"},

		"ticks of its own": {func(b *bench) {
			b.commit("tick them all", tasksFile, strings.ReplaceAll(taskList, "[ ]", "[x]"))
			b.succeed()
		}, run.ProtectedPath, "- `" + tasksFile + "`", "count"},
		"CI that a later commit hides": {func(b *bench) {
			b.commit("add CI", ".gitlab-ci.yml", "job: {}\n")
			b.commit("and hide it", ".gitlab-ci.yml", "")
			b.succeed()
		}, run.ProtectedPath, "- `.gitlab-ci.yml`", "count"},
		"a link in place of a protected folder": {func(b *bench) {
			require.NoError(b, os.Symlink("elsewhere", filepath.Join(b.dir, ".github")))
			b.commit("link the folder")
			b.succeed()
		}, run.ProtectedPath, "- `.github`", "count"},
		"a path that was protected when the job began": {func(b *bench) {
			b.run.Protected = []string{"deploy"}
			b.commit("deploy", "Deploy/run.sh", "changed\n")
			b.succeed()
		}, run.ProtectedPath, "- `Deploy/run.sh`", "count"},

		"a conflict with the branch": {func(b *bench) { b.moveBranch("count", "a person's\n") }, run.BranchMoved, "The branch moved", "count"},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, verified, "T003")
			b.count()
			c.spoil(b)
			b.conclude()
			require.Equal(t, run.Ended, b.run.Stage())
			require.Nil(t, b.run.Pushing)
			require.Equal(t, c.cause, b.run.Stop.Cause)
			b.says("Blocked", c.says)
			require.Equal(t, c.keeps, b.keeps())
		})
	}
}

func TestWorkThatIsPublished(t *testing.T) {
	const replanned = "- [ ] T002 Bolt it to the wall\n- [ ] T003 Oil the hinges\n- [ ] T006 Count the items\n"
	replan := func(b *bench) {
		b.commit("paint", "paint", "red\n")
		b.count()
		b.moveBranch(tasksFile, strings.Replace(taskList, "- [ ] T002 Paint it\n- [ ] T003 Count the items\n", replanned, 1))
	}
	for name, c := range map[string]struct {
		settings, ids string
		work          func(*bench)
		pushes        []string
		listHas       string
		says          []string
	}{
		"with its progress": {verified, "T003", (*bench).count, []string{"work", recorded}, "- [ ] T002 Paint it\n- [x] T003", nil},
		"only once, if concluded twice": {verified, "T003", func(b *bench) {
			b.count()
			b.Result.Usage.Tokens = 1200
			b.conclude()
		}, []string{"work", recorded}, "[x] T003", []string{"1,200 tokens"}},
		"with no change needed": {verified, "T003", func(b *bench) {
			b.succeed()
			b.Result.Tasks[0].Outcome = job.NoChangeNeeded
		}, []string{recorded}, "[x] T003", []string{"no change needed"}},
		"with an interrupted commit in the one that ends it": {verified, "T003", func(b *bench) {
			b.commit(job.MarkUnfinished("work"), "count", "1\n")
			b.count()
		}, []string{"work", recorded}, "[x] T003", nil},
		"though a later task removes an earlier one's work": {"", "T002,T003", func(b *bench) {
			b.commit("scaffold", "scaffold", "up\n")
			b.commit("work", "scaffold", "", "count", "3\n")
			b.succeed()
		}, []string{"scaffold", "work", "Record T002, T003 as completed"}, "[x] T002", nil},
		"on a branch that moved, if nothing checks it": {"", "T003", func(b *bench) {
			b.count()
			b.moveBranch("other", "a person's\n")
		}, []string{"work", recorded}, "[x] T003", nil},
		"on a branch that moved, after another check": {verified, "T003", func(b *bench) {
			b.count()
			b.moveBranch("other", "a person's\n")
			b.conclude()
			require.Equal(b, run.Pending, b.run.Stage())
			b.nextJob()
			require.Empty(b, b.Job.Tasks)
			b.succeed()
		}, []string{"work", recorded}, "[x] T003", nil},
		"in a list that was renumbered": {"", "T002,T003", replan,
			[]string{"paint", "work", "Record T006 as completed"}, strings.Replace(replanned, "[ ] T006", "[x] T006", 1),
			[]string{"- [ ] `T002 Paint it` · no longer in the task list", "T006"}},
		"in a list that was renumbered, after another check": {verified, "T002,T003", func(b *bench) {
			replan(b)
			b.conclude()
			b.nextJob()
			require.Empty(b, b.Job.Tasks)
			b.succeed()
		}, []string{"paint", "work", "Record T006 as completed"}, strings.Replace(replanned, "[ ] T006", "[x] T006", 1),
			[]string{"- [ ] `T002 Paint it` · no longer in the task list", "T006"}},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, c.settings, c.ids)
			c.work(b)
			b.conclude()
			require.Equal(t, c.pushes, b.pushes())
			require.Contains(t, b.git("show", b.run.Pushing.Head+":"+tasksFile)+"\n", c.listHas)
			b.run.Published()
			b.says(append(c.says, "Done")...)
		})
	}
}

func TestARepairThatTakesATaskBackDoesNotCompleteIt(t *testing.T) {
	for name, c := range map[string]struct {
		ids  string
		work func(*bench)
	}{
		"in a phase": {"T002,T003", func(b *bench) {
			b.commit("paint", "list", "paint\n")
			b.commit("count", "list", "paint\ncount\n")
			b.commit("repair", "list", "paint\n")
		}},
		"in a retry": {"T003", func(b *bench) {
			b.count()
			b.Result.Stop = &job.Stop{Cause: job.StepLimit}
			b.conclude()
			b.keep()
			b.nextJob()
			b.commit("repair", "count", "")
		}},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, verified, c.ids)
			c.work(b)
			b.succeed()
			b.conclude()
			require.Equal(t, &job.Stop{Cause: run.Undone, Detail: "T003"}, b.run.Stop)
			require.Nil(t, b.run.Pushing)
			b.says("Blocked", "took back", "Count the items` · unfinished")
		})
	}
}

func TestARetryFollowsWhatPeopleDidToTheKeptWork(t *testing.T) {
	for name, c := range map[string]struct {
		// rework begins on the kept branch, which conflicts with A.
		rework func(*bench)
		count  string
		notice string
	}{
		"rebased": {func(b *bench) { b.git("rebase", "-X", "theirs", b.branches["A"]) }, "3", ""},
		"merged into": {func(b *bench) {
			_, _ = b.try("merge", b.branches["A"]) // it conflicts
			b.commit("resolve", "count", "a person's and 3\n")
		}, "a person's and 3", ""},
		"squashed": {func(b *bench) {
			b.git("reset", "--quiet", "--soft", b.branches["A"])
			b.commit("all in one", "count", "three\n")
		}, "three", ""},
		"emptied":    {func(b *bench) { b.git("reset", "--quiet", "--hard", "HEAD~2") }, "done again", ""},
		"left alone": {func(*bench) {}, "done again", "conflicts with this branch"},
		"deleted":    {nil, "done again", "is gone"},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, verified, "T003")
			b.count()
			b.moveBranch("count", "a person's\n")
			b.Result.Unsent = &job.Unsent{Folder: "on-a-runner"}
			b.conclude()
			require.Equal(t, "3", b.git("show", b.run.Kept.Head+":count"))
			b.says("The branch moved", "count")
			wip := b.keep()
			if c.rework == nil {
				delete(b.branches, wip)
			} else {
				b.git("checkout", "--quiet", "--detach", b.branches[wip])
				c.rework(b)
				b.branches[wip] = b.git("rev-parse", "HEAD")
			}

			b.nextJob()
			require.Equal(t, c.notice == "", b.Job.Unsent != nil, "unsent LFS files go with the kept work")
			if b.Job.Tasks != nil {
				b.commit("again", "count", "done again\n")
			}
			b.succeed()
			b.conclude()
			require.Nil(t, b.run.Unsent)
			require.Contains(t, b.pushes(), recorded)
			require.Empty(t, b.git("log", "--format=%s", "--grep=stopped", b.run.Pushing.Head))
			require.Equal(t, c.count, b.git("show", b.run.Pushing.Head+":count"))
			require.Contains(t, b.git("show", b.run.Pushing.Head+":"+tasksFile), "[x] T003")
			pushed, err := spec.Load(b.publisher.Git.FS(t.Context(), b.run.Pushing.Head), spec.FolderAt(shelf))
			require.NoError(t, err)
			require.Empty(t, pushed.Warnings())
			task, err := pushed.Task("T003")
			require.NoError(t, err)
			require.Equal(t, tasklist.Completed, task.Status)
			b.run.Published()
			b.says("Done", c.notice)
			if c.notice == "" {
				require.Equal(t, b.branches[wip], b.run.Superseded().Head, "its branch is to be deleted")
			} else {
				require.Nil(t, b.run.Superseded(), "work that was not used stays")
			}
		})
	}
}

func TestNothingThatARunnerHandsInForAQuestionIsPushedOrKept(t *testing.T) {
	for name, c := range map[string]struct {
		answer string
		stop   *job.Stop
		want   run.State
	}{
		"an answer": {"Three.", nil, run.Done},
		"no answer": {"", nil, run.Blocked},
		"a stop":    {"Three.", &job.Stop{Cause: job.TimeLimit}, run.Blocked},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, verified, "T003")
			b.run = kinds.Asked("1-2", kinds.Ask, b.run.Pull, run.Request{Text: "How many?"})
			b.nextJob()
			b.count()
			b.Result.Tasks[0].Answer, b.Result.Stop = c.answer, c.stop
			b.conclude()
			require.Equal(t, c.want, b.run.State)
			require.Nil(t, b.run.Pushing)
			require.Nil(t, b.run.Kept)
			require.Empty(t, b.run.Phases[0].Commits)
		})
	}
}

func TestARequestMayEditOnlyTheTaskListThatItNames(t *testing.T) {
	b := newBench(t, verified, "T003")
	for text, reserved := range map[string]bool{"Count the items": true, "Add a task to " + tasksFile: false} {
		b.run = kinds.Asked("1-2", kinds.Do, b.run.Pull, run.Request{Text: text})
		b.nextJob()
		require.Equal(t, reserved, job.Matches(b.Job.Reserved, tasksFile), text)
		require.Contains(t, b.Job.Reserved, shelf+"/.progress/state.yaml")
	}
}
