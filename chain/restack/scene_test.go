package restack_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/chain/graph"
	"github.com/agentharness/agent-harness/chain/restack"
	"github.com/agentharness/agent-harness/config"
	"github.com/agentharness/agent-harness/internal/comment"
	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/repository"
)

var (
	writer = git.Committer{Name: "writer", Email: "writer@example.com"}
	other  = git.Committer{Name: "other", Email: "other@example.com"}
)

// scene is a small history with its pull requests. One bare repository is both the forge's and the mirror.
type scene struct {
	*memory
	t     *testing.T
	git   *git.Repo
	heads map[string]string
	hints []forge.PullChange
	// root lends its author and date to the writer's commits. That is the hardest case, since they then tell no commit from another.
	root git.Commit
	// byMerge is set once no branch may be rewritten.
	byMerge bool
}

func newScene(t *testing.T) *scene {
	repo, err := git.OpenMirror(t.Context(), t.TempDir())
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, repo.Close()) })
	s := &scene{t: t, git: repo, heads: map[string]string{}, memory: &memory{dir: repo.Dir, graph: []byte("{}"),
		rules: map[string]forge.BranchRules{}, statuses: map[string]forge.StatusState{}, comments: map[int]string{}}}
	s.root = s.write(git.Commit{Message: "start\n"}, writer, "README")
	s.heads["main"] = s.root.ID
	return s
}

func (s *scene) must(err error) {
	s.t.Helper()
	require.NoError(s.t, err)
}

// write stores c with some changes. "f" writes a file that holds its name, "f=text" one that holds text, and "-f" deletes it.
func (s *scene) write(c git.Commit, by git.Committer, changes ...string) git.Commit {
	var err error
	for _, change := range changes {
		path, text, hasText := strings.Cut(change, "=")
		if !hasText {
			text = path
		}
		if deleted, isDeleted := strings.CutPrefix(path, "-"); isDeleted {
			c.Tree, err = s.git.CopyPaths(s.t.Context(), c.Tree, s.root.ID, []string{deleted})
		} else {
			c.Tree, err = s.git.PutFile(s.t.Context(), c.Tree, path, []byte(text+"\n"))
		}
		s.must(err)
	}
	c, err = s.git.WriteCommit(s.t.Context(), c, by)
	s.must(err)
	return c
}

// at reads the commit that is some steps below a branch's head.
func (s *scene) at(branch string, steps int) git.Commit {
	c, err := s.git.ReadCommit(s.t.Context(), s.heads[branch]+strings.Repeat("~", steps))
	s.must(err)
	return c
}

func (s *scene) log(branch, below string) []git.Commit {
	commits, err := s.git.Log(s.t.Context(), []string{s.heads[branch]}, below)
	s.must(err)
	return commits
}

// push moves a branch, and has the bot hear of it.
func (s *scene) push(branch, head string) {
	s.heads[branch] = head
	for _, pull := range s.pulls {
		if former := pull.Head; pull.Branch == branch && pull.State == forge.Open && former != head {
			pull.Head = head
			s.tell(pull, forge.PullChange{FormerHead: former})
		}
	}
}

func (s *scene) tell(pull *forge.Pull, change forge.PullChange) {
	pull.UpdatedAt = time.Now()
	change.Pull = *pull
	s.hints = append(s.hints, change)
}

func (s *scene) commit(branch, subject string, changes ...string) {
	c := s.root
	c.Tree, c.Parents, c.Message = s.at(branch, 0).Tree, []string{s.heads[branch]}, subject+"\n"
	s.push(branch, s.write(c, writer, changes...).ID)
}

// onMain is someone else's work.
func (s *scene) onMain(subject string, changes ...string) {
	tip := s.at("main", 0)
	s.push("main", s.write(git.Commit{Tree: tip.Tree, Parents: []string{tip.ID}, Message: subject + "\n"}, other, changes...).ID)
}

func (s *scene) configure(settings string) {
	s.onMain("configure", config.RepoFile+"=version: 1\n"+settings)
}

func (s *scene) restackByMerge() {
	s.configure("chain: {strategy: merge}")
	s.byMerge = true
}

// amend changes the commit that is some steps below a branch's head.
func (s *scene) amend(branch string, steps int, changes ...string) {
	old := s.at(branch, steps)
	s.push(branch, s.replay(s.log(branch, old.ID), s.write(old, writer, changes...).ID, writer))
}

func (s *scene) rebase(branch, onto string) {
	s.push(branch, s.replay(s.log(branch, s.heads[onto]), s.heads[onto], writer))
}

func (s *scene) replay(commits []git.Commit, onto string, by git.Committer) string {
	var picks []git.Pick
	for _, c := range commits {
		picks = append(picks, git.Pick{Commit: c})
	}
	done, err := repository.Replayer(s.git, by).Replay(s.t.Context(), onto, picks)
	s.must(err)
	return done.Head
}

// merged is git's merge of one branch into another. Only resolutions excuse a conflict.
func (s *scene) merged(into, from string, resolutions ...string) git.Commit {
	out, err := exec.CommandContext(s.t.Context(), "git", "--git-dir", s.dir, "merge-tree", "--write-tree", s.heads[into], s.heads[from]).Output()
	require.Equal(s.t, resolutions != nil, err != nil, "%v: %s", err, out)
	tree, _, _ := strings.Cut(string(out), "\n")
	return s.write(git.Commit{Tree: tree, Parents: []string{s.heads[into], s.heads[from]}, Message: "merge " + from + "\n"}, writer, resolutions...)
}

func (s *scene) mergeMainIntoB(resolutions ...string) {
	s.push("B", s.merged("B", "main", resolutions...).ID)
}

func (s *scene) open(branch, base string) *forge.Pull {
	number := len(s.pulls) + 1
	pull := &forge.Pull{Number: number, Link: fmt.Sprint("#", number), State: forge.Open, Branch: branch, Base: base, Head: s.heads[branch], CreatedAt: time.Now()}
	s.pulls = append(s.pulls, pull)
	s.tell(pull, forge.PullChange{})
	return pull
}

// start opens a pull request from a new branch that has one commit.
func (s *scene) start(branch, base, subject string, changes ...string) {
	s.heads[branch] = s.heads[base]
	s.commit(branch, subject, changes...)
	s.open(branch, base)
}

// grow opens a pull request with two commits. For B these are b1 and b2, each with a file of its own.
func (s *scene) grow(branch, base string) {
	name := strings.ToLower(branch)
	s.start(branch, base, name+"1", name+"1")
	s.commit(branch, name+"2", name+"2")
}

func (s *scene) retarget(branch, base string) {
	pull := s.pull(branch)
	change := forge.PullChange{FormerBase: pull.Base}
	pull.Base = base
	s.tell(pull, change)
}

func (s *scene) close(pull *forge.Pull) {
	pull.State = forge.Closed
	s.tell(pull, forge.PullChange{})
}

// method makes the head that a merge leaves on a pull request's base.
type method func(s *scene, pull *forge.Pull) string

func fastForward(_ *scene, pull *forge.Pull) string { return pull.Head }

func mergeCommit(s *scene, pull *forge.Pull) string { return s.merged(pull.Base, pull.Branch).ID }

func rebase(s *scene, pull *forge.Pull) string {
	return s.replay(s.log(pull.Branch, s.heads[pull.Base]), s.heads[pull.Base], other)
}

func squash(s *scene, pull *forge.Pull) string {
	c := s.merged(pull.Base, pull.Branch)
	c.Parents, c.Message = c.Parents[:1], "squash "+pull.Branch+"\n"
	return s.write(c, other).ID
}

// merge is not yet followed by a pass.
func (s *scene) merge(branch string, by method) {
	pull := s.pull(branch)
	pull.Landed, pull.State, pull.MergedAt = by(s, pull), forge.Merged, time.Now()
	s.push(pull.Base, pull.Landed)
	s.tell(pull, forge.PullChange{})
}

func (s *scene) squash(branch string) {
	s.merge(branch, squash)
	s.pass()
}

// trunkMoves is a push to main, and the pass that follows it.
func (s *scene) trunkMoves(changes ...string) {
	s.onMain("other", changes...)
	s.withChains(func(c *restack.Chains) ([]*graph.Plan, error) {
		s.must(c.NotePushes(s.t.Context(), forge.Push{Branch: "main", Head: s.heads["main"]}))
		if changed, err := c.NoteTrunks(s.t.Context()); !changed {
			require.False(s.t, c.Observed || c.Pending(), "git alone is asked")
			return nil, err
		}
		return c.Converge(s.t.Context())
	})
}

func (s *scene) pass() {
	s.withChains(func(c *restack.Chains) ([]*graph.Plan, error) { return c.Converge(s.t.Context()) })
}

// ask returns the reply to a writer's request.
func (s *scene) ask(branch string, request restack.Request) (reply string) {
	request.Pull = *s.pull(branch)
	s.withChains(func(c *restack.Chains) ([]*graph.Plan, error) {
		plan, err := c.Restack(s.t.Context(), request)
		if err == nil {
			reply = render.Plan(plan, request.DryRun, render.Forge)
		}
		return []*graph.Plan{plan}, err
	})
	return reply
}

func (s *scene) undo(branch string) {
	s.withChains(func(c *restack.Chains) ([]*graph.Plan, error) {
		undone, err := c.Undo(s.t.Context(), *s.pull(branch), "undo", time.Now())
		plan := &graph.Plan{}
		for _, p := range undone {
			plan.Steps = append(plan.Steps, &graph.Step{Node: &graph.Node{PR: p}, Move: p.Moved})
		}
		return []*graph.Plan{plan}, err
	})
}

// withChains also checks what holds for all plans: only their moves happen, and each brings a branch onto its base.
func (s *scene) withChains(work func(*restack.Chains) ([]*graph.Plan, error)) {
	ctx, refs := s.t.Context(), map[string]string{}
	for branch, head := range s.heads {
		refs["refs/heads/"+branch] = head
	}
	s.must(s.git.SetRefs(ctx, refs))
	repo := &repository.Repository{Forge: s.memory, Mirror: s.git, MayWrite: context.Context.Err}
	chains, err := restack.Open(ctx, restack.On(s.memory), repo, s.memory, &comment.Board{Forge: s.memory, Ledger: s.memory})
	s.must(err)
	s.must(chains.NotePulls(ctx, s.hints...))
	s.hints = nil
	plans, err := work(chains)
	s.must(err)
	for _, plan := range plans {
		for _, step := range plan.Steps {
			if move := step.Move; move != nil {
				s.push(step.PR.Branch, move.To)
				require.True(s.t, move.Undo || s.holds(move.To, s.heads[step.Onto]), "%s is on its base", step.PR.Branch)
				require.True(s.t, !s.byMerge || s.holds(move.To, move.From), "%s is not rewritten", step.PR.Branch)
			}
		}
	}
	require.Equal(s.t, s.heads, repo.Fetched().Heads)
}

func (s *scene) holds(tip, commit string) bool {
	held, err := s.git.Holds(s.t.Context(), tip, commit)
	s.must(err)
	return held
}

// untouched checks that do moves no branch of a pull request that is still open after it.
func (s *scene) untouched(do func()) {
	before := maps.Clone(s.heads)
	do()
	for _, pull := range s.pulls {
		require.True(s.t, pull.State != forge.Open || before[pull.Branch] == s.heads[pull.Branch], "%s has moved", pull.Branch)
	}
}

func (s *scene) comment(branch string) string { return s.comments[s.pull(branch).Number] }

func (s *scene) says(text string, parts ...string) {
	s.t.Helper()
	for _, part := range parts {
		require.Contains(s.t, text, part)
	}
}

func (s *scene) hasStatus(branch string, want forge.StatusState) {
	s.t.Helper()
	require.Equal(s.t, want, s.statuses[s.heads[branch]])
}

// outline has a line for each open pull request that has a verdict: its base and that verdict and,
// unless it is stopped, its commits and its changes, as a reviewer sees them.
func (s *scene) outline() (lines []string) {
	prs, err := s.LoadGraph(s.t.Context())
	s.must(err)
	for _, pull := range s.where(func(p *forge.Pull) bool { return p.State == forge.Open && prs[p.Number].Verdict != "" }) {
		verdict := prs[pull.Number].Verdict
		line := fmt.Sprintf("%s on %s, %s", pull.Branch, pull.Base, verdict)
		if !verdict.Stops() {
			var subjects []string
			for _, c := range s.log(pull.Branch, s.heads[pull.Base]) {
				subjects = append(subjects, c.Subject())
			}
			line += ": " + strings.Join(subjects, ", ") + " | " + strings.Join(s.changes(pull), " ")
		}
		lines = append(lines, line)
	}
	return lines
}

// changes are in the form that write takes.
func (s *scene) changes(pull forge.Pull) []string {
	ctx, from := s.t.Context(), s.heads[pull.Base]
	if !s.holds(pull.Head, from) {
		bases, err := s.git.MergeBases(ctx, from, pull.Head)
		s.must(err)
		from = bases[0]
	}
	paths, err := s.git.ChangedPaths(ctx, git.Span{From: from, To: pull.Head})
	s.must(err)
	slices.Sort(paths)
	for i, path := range paths {
		data, err := fs.ReadFile(s.git.FS(ctx, pull.Head), path)
		if errors.Is(err, fs.ErrNotExist) {
			paths[i] = "-" + path
		} else if text := strings.TrimSuffix(string(data), "\n"); text != path {
			paths[i] += "=" + text
		}
	}
	return paths
}

func (s *scene) file(commit, path string) string {
	data, err := fs.ReadFile(s.git.FS(s.t.Context(), commit), path)
	s.must(err)
	return string(data)
}
