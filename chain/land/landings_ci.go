package land

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/agentharness/agent-harness/chain/graph"
	"github.com/agentharness/agent-harness/chain/land/workflow"
	"github.com/agentharness/agent-harness/chain/restack"
	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/forge/providers"
	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/lib/refusal"
)

// readBaseline notes the checks that a landing's pull requests have, and those that an outside CI gave to other commits.
// It returns the readiness of the next step.
func (s *Landings) readBaseline(ctx context.Context, l *Landing) (next forge.Readiness, err error) {
	steps := l.Steps[slices.Index(l.Steps, l.Next()):]
	found := make([]forge.Readiness, len(steps))
	found[0], err = s.Forge.Readiness(ctx, steps[0].Number)
	if err != nil {
		return next, err
	}
	reads, reading := errgroup.WithContext(ctx)
	reads.SetLimit(forge.ParallelReads)
	for i := 1; i < len(steps); i++ {
		reads.Go(func() (err error) {
			found[i], err = s.Forge.Checks(reading, steps[i].Number, steps[i].Head)
			found[i].Draft = s.Chains.Graph[steps[i].Number].Draft
			return err
		})
	}
	if err := reads.Wait(); err != nil {
		return next, err
	}
	commits := l.BaselineCommits(s.Chains.Graph, s.Chains.Snapshot.Heads[l.Trunk], found[0])
	outside := map[string][]string{}
	for _, commit := range commits.All() {
		// The forge may have dropped a former head.
		outside[commit], err = s.Forge.OutsideChecks(ctx, commit)
		if err != nil && !errors.Is(err, forge.ErrNotFound) && !errors.Is(err, forge.ErrRejected) {
			return next, err
		}
	}
	l.RecordBaseline(found, commits, outside)
	return found[0], nil
}

func (s *Landings) facts(ctx context.Context, l *Landing) (f Facts, err error) {
	c, step := s.Chains, l.Next()
	f.Readiness, err = s.Forge.Readiness(ctx, step.Number)
	if err != nil {
		return f, err
	}
	if _, err := c.Repo.Obtain(ctx, step.Head, c.Graph[step.Number].HeadRef); err != nil {
		return f, err
	}
	f.Now, f.Pushes = time.Now().UTC(), l.Pushes(c.Graph)
	p := c.Graph[step.Number]
	p.Askers, err = s.Askers(ctx, p)
	if err != nil {
		return f, err
	}
	f.Askers = Discounted(p, c.Snapshot.Config.Land)
	f.MayPush = c.MayPush(step.Number)
	f.HoldsTrunk, err = c.Repo.Holds(ctx, step.Head, c.Snapshot.Heads[l.Trunk])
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

func (s *Landings) files(ctx context.Context, l *Landing, workflows *forge.Workflows) (files Files, err error) {
	mirror, step, trunk := s.Chains.Repo.Mirror, l.Next(), s.Chains.Snapshot.Heads[l.Trunk]
	head, err := mirror.ReadCommit(ctx, step.Head)
	if err != nil {
		return files, err
	}
	onHead, onTrunk := mirror.FS(ctx, step.Head), mirror.FS(ctx, trunk)
	files.SkipsCI = workflow.Skips(head.Message)
	files.OwnCI, files.OutsideCI = firstIn(providers.CIPaths(), onHead, onTrunk), firstIn(providers.OutsideCIPaths, onHead, onTrunk)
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
	fork, err := mirror.MergeBase(ctx, step.Head, trunk)
	if err != nil {
		return files, err
	}
	files.Change.Base = l.Trunk
	if !s.Chains.Graph[step.Number].Fork {
		files.Change.Branch = step.Branch
	}
	files.Change.Paths, err = mirror.ChangedPaths(ctx, git.Span{From: cmp.Or(fork, trunk), To: step.Head})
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
func (s *Landings) askHost(ctx context.Context, host forge.WorkflowHost, l *Landing, f *Facts) (err error) {
	snapshot, step := s.Chains.Snapshot, l.Next()
	followers := Followers{Workflows: f.OnTrunk, Default: snapshot.Default, Began: func(from, to time.Time) ([]forge.WorkflowRun, error) {
		return host.FollowingRuns(ctx, from, to)
	}}
	if l.Trunk != snapshot.Default {
		followers.Workflows, err = workflow.Read(s.Chains.Repo.Mirror.FS(ctx, snapshot.Heads[snapshot.Default]), *f.Workflows)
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

// perform does what the rule has decided on, and has the next pass look at what came of it.
func (s *Landings) perform(ctx context.Context, l *Landing, action Action) (err error) {
	step := l.Next()
	var answer forge.CIState
	switch action {
	case CatchUp, Restack:
		err = s.requestRestack(ctx, l, graph.FollowTrunk)
	case StartCI:
		answer, err = s.Forge.StartCI(ctx, step.Number, step.Head)
	case EmptyCommit:
		err = s.Chains.PushEmptyCommit(ctx, step.Number, step.Head, l.Trunk, startCIMessage(l.Trunk))
		if err == nil {
			l.Stop = l.Follow(s.Chains.Graph, s.Chains.Snapshot.Default, time.Now().UTC())
		} else if refusal.Is(err) {
			step.Barred, err = render.Refusal(err), nil
		}
	}
	if errors.Is(err, forge.ErrHeadMoved) || errors.Is(err, restack.ErrReplan) {
		return s.requestRestack(ctx, l, graph.NotDue)
	}
	if err != nil {
		return err
	}
	step.Performed(action, answer, time.Now().UTC())
	if action == StartCI || action == EmptyCommit {
		l.Await(Wait{For: ForNewChecks}, time.Now().UTC())
	}
	return s.Ledger.WakeAgain(ctx)
}
