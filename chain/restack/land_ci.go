package restack

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"time"

	"github.com/agentharness/agent-harness/chain/graph"
	"github.com/agentharness/agent-harness/chain/land"
	"github.com/agentharness/agent-harness/chain/land/workflow"
	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/lib/refusal"
)

// These paths are in a repository only if something checks its commits.
var (
	signsOfOwnCI     = []string{".github/workflows", ".gitea/workflows", ".forgejo/workflows", ".gitlab-ci.yml"}
	signsOfOutsideCI = []string{".circleci", ".buildkite", ".woodpecker", ".woodpecker.yml", ".woodpecker.yaml", ".drone.yml", ".travis.yml",
		".cirrus.yml", ".semaphore", "appveyor.yml", ".appveyor.yml", "azure-pipelines.yml", "Jenkinsfile"}
)

// survey notes the checks that a landing's pull requests have, and those that an outside CI gave to other commits.
// It returns the readiness of the next step.
func (s *Landings) survey(ctx context.Context, l *land.Landing) (next forge.Readiness, err error) {
	steps := l.Steps[slices.Index(l.Steps, l.Next()):]
	found := make([]forge.Readiness, len(steps))
	for i, step := range steps {
		found[i], err = s.Forge.Readiness(ctx, step.Number)
		if err != nil {
			return next, err
		}
	}
	witnesses := l.Witnesses(s.Chains.Graph, s.Chains.snapshot.Heads[l.Trunk], found[0])
	outside := map[string][]string{}
	for _, commit := range witnesses.Commits() {
		// The forge may have dropped a former head.
		outside[commit], err = s.Forge.OutsideChecks(ctx, commit)
		if err != nil && !errors.Is(err, forge.ErrNotFound) && !errors.Is(err, forge.ErrRejected) {
			return next, err
		}
	}
	l.Survey(found, witnesses, outside)
	return found[0], nil
}

func (s *Landings) facts(ctx context.Context, l *land.Landing) (f land.Facts, err error) {
	c, step := s.Chains, l.Next()
	f.Readiness, err = s.Forge.Readiness(ctx, step.Number)
	if err != nil {
		return f, err
	}
	if _, err := c.repo.Obtain(ctx, step.Head, c.Graph[step.Number].HeadRef); err != nil {
		return f, err
	}
	f.Now, f.Pushes = time.Now().UTC(), l.Pushes(c.Graph)
	f.MayPush = c.Graph.Find(step.Number).Hold(c.branches, c.queued[step.Number]) == ""
	f.HoldsTrunk, err = c.repo.Holds(ctx, step.Head, c.snapshot.Heads[l.Trunk])
	if err != nil {
		return f, err
	}
	f.Files, err = s.files(ctx, l, f.Workflows)
	if err != nil {
		return f, err
	}
	if host, ok := s.Forge.(forge.WorkflowHost); ok && f.Workflows != nil && !f.Queued {
		err = s.askHost(ctx, host, l, &f)
	}
	return f, err
}

func (s *Landings) files(ctx context.Context, l *land.Landing, workflows *forge.Workflows) (files land.Files, err error) {
	mirror, step, trunk := s.Chains.repo.Mirror, l.Next(), s.Chains.snapshot.Heads[l.Trunk]
	head, err := mirror.ReadCommit(ctx, step.Head)
	if err != nil {
		return files, err
	}
	onHead, onTrunk := mirror.FS(ctx, step.Head), mirror.FS(ctx, trunk)
	files.SkipsCI = workflow.Skips(head.Message)
	files.OwnCI, files.OutsideCI = firstIn(signsOfOwnCI, onHead, onTrunk), firstIn(signsOfOutsideCI, onHead, onTrunk)
	if workflows == nil || files.OwnCI == "" {
		return files, nil
	}
	files.OnHead, err = workflow.Read(onHead, *workflows)
	if err != nil {
		return files, err
	}
	files.OnTrunk, err = workflow.Read(onTrunk, *workflows)
	if err != nil {
		return files, err
	}
	bases, err := mirror.MergeBases(ctx, step.Head, trunk)
	if err != nil {
		return files, err
	}
	files.Change.Base = l.Trunk
	if !s.Chains.Graph[step.Number].Fork {
		files.Change.Branch = step.Branch
	}
	files.Change.Paths, err = mirror.ChangedPaths(ctx, git.Span{From: append(bases, trunk)[0], To: step.Head})
	return files, err
}

// firstIn returns the first of the paths that any of the trees has, or "".
func firstIn(paths []string, trees ...fs.FS) string {
	for _, path := range paths {
		for _, tree := range trees {
			if _, err := fs.Stat(tree, path); !errors.Is(err, fs.ErrNotExist) {
				return path
			}
		}
	}
	return ""
}

// askHost makes requests only for a workflow that follows another, or that has not run.
func (s *Landings) askHost(ctx context.Context, host forge.WorkflowHost, l *land.Landing, f *land.Facts) (err error) {
	snapshot, step := s.Chains.snapshot, l.Next()
	followers := land.Followers{Workflows: f.OnTrunk, Default: snapshot.Default, Began: func(from, to time.Time) ([]forge.WorkflowRun, error) {
		return host.FollowingRuns(ctx, from, to)
	}}
	if l.Trunk != snapshot.Default {
		followers.Workflows, err = workflow.Read(s.Chains.repo.Mirror.FS(ctx, snapshot.Heads[snapshot.Default]), *f.Workflows)
		if err != nil {
			return err
		}
	}
	if err := l.AddFollowers(f, followers); err != nil {
		return err
	}
	asked := map[string]bool{}
	for _, gap := range l.Gaps(*f) {
		if _, known := step.Disabled[gap.Name]; !known && gap.Why.IsWorkflow() {
			asked[gap.Name] = false
		}
	}
	if len(asked) == 0 {
		return nil
	}
	disabled, err := host.DisabledWorkflows(ctx, slices.Sorted(maps.Keys(asked)))
	if err != nil {
		return err
	}
	for _, path := range disabled {
		asked[path] = true
	}
	maps.Copy(asked, step.Disabled)
	step.Disabled = asked
	return nil
}

// take does what the rule has decided on, and has the next pass look at what came of it.
func (s *Landings) take(ctx context.Context, l *land.Landing, action land.Action) (err error) {
	step := l.Next()
	var answer forge.CIState
	switch action {
	case land.CatchUp, land.Restack:
		err = s.owe(ctx, l, graph.Mend)
	case land.StartCI:
		answer, err = s.Forge.StartCI(ctx, step.Number, step.Head)
	case land.EmptyCommit:
		err = s.pushEmptyCommit(ctx, l)
		if refusal.Is(err) {
			step.Barred, err = render.Refusal(err), nil
		}
	}
	if errors.Is(err, forge.ErrHeadMoved) || errors.Is(err, errReplan) {
		return s.owe(ctx, l, graph.NotDue)
	}
	if err != nil {
		return err
	}
	step.Took(action, answer, time.Now().UTC())
	if action == land.StartCI || action == land.EmptyCommit {
		l.Await(land.Wait{For: land.ForNewChecks}, time.Now().UTC())
	}
	return s.Ledger.WakeAgain(ctx)
}

// pushEmptyCommit is a move like a restack's, so it has a lease and outlives a crash.
func (s *Landings) pushEmptyCommit(ctx context.Context, l *land.Landing) error {
	c, step := s.Chains, l.Next()
	head, err := c.repo.Mirror.ReadCommit(ctx, step.Head)
	if err != nil {
		return err
	}
	empty, err := c.repo.Mirror.WriteCommit(ctx, git.Commit{Tree: head.Tree, Parents: []string{head.ID}, Message: render.StartCIMessage(l.Trunk)}, c.repo.By)
	if err != nil {
		return err
	}
	if err := c.repo.CheckCommits(ctx, step.Branch, c.branches.RulesOf(step.Branch), empty); err != nil {
		return err
	}
	move := &graph.Move{Batch: c.batch, From: head.ID, To: empty.ID, Onto: l.Trunk, Merged: true, Empty: true}
	plan := &graph.Plan{Steps: []*graph.Step{{Node: c.Graph.Find(step.Number), Number: step.Number, Move: move, Copies: describe(empty)}}}
	if _, err := c.apply(ctx, []*graph.Plan{plan}); err != nil {
		return err
	}
	l.Stop = l.Follow(c.Graph, c.snapshot.Default, time.Now().UTC())
	return nil
}
