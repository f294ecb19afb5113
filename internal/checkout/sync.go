package checkout

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/spec"
)

// SyncReport says what sync did.
type SyncReport struct {
	Branch    string `json:"branch"`
	Committed bool   `json:"committed"`
	Pulled    bool   `json:"pulled"`
	Pushed    bool   `json:"pushed"`
	// Withheld says why the branch is not pushed.
	Withheld string `json:"withheld,omitempty"`
	Headline string `json:"headline"`

	remote string
}

// Sync brings a spec's state into line with its checkboxes and the forge,
// commits the progress files alone, takes in what the remote has, and pushes.
// Unless forced, it refuses a branch that has nothing to do with the spec.
func (c *Checkout) Sync(ctx context.Context, specFlag string, force bool) (SyncReport, error) {
	if err := c.requireRemote(); err != nil && len(c.remotes) > 0 {
		return SyncReport{}, err
	}
	s, err := c.openSpec(ctx, specFlag, "")
	if err != nil {
		return SyncReport{}, err
	}
	onForge := c.askAboutPulls(ctx, s)
	unlock, err := c.lock(ctx)
	if err != nil {
		return SyncReport{}, err
	}
	defer unlock()
	report := SyncReport{remote: c.Git.Remote}
	report.Branch, err = c.branchToCommitTo(ctx)
	if err != nil {
		return report, err
	}
	if !force {
		if err := c.requireWorksOn(ctx, s, report.Branch); err != nil {
			return report, err
		}
	}
	if err := c.commitProgress(ctx, s.Folder, onForge, &report); err != nil {
		return report, err
	}
	if c.Git.Remote == "" {
		report.Withheld = "there is no remote"
		return report, nil
	}
	branch, err := c.pullCurrent(ctx, report.Branch)
	report.Pulled = branch.moves()
	if err == nil && report.Pulled {
		err = c.commitProgress(ctx, s.Folder, onForge, &report) // its commits have new ids
	}
	if err != nil {
		return report, err
	}
	switch head, err := c.Git.Resolve(ctx, "HEAD"); {
	case err != nil || head == branch.remote:
		return report, err
	case c.IsTrunk(report.Branch):
		report.Withheld = "harness never pushes to a trunk"
		return report, nil
	case hasMerged(s.Summary(onForge.Pulls).Pulls, branch.upstream):
		report.Withheld = "its pull request has merged"
		return report, nil
	}
	if err := c.Git.PushBranch(ctx, report.Branch, branch.upstream); err != nil {
		return report, fmt.Errorf("the progress is committed, but not pushed: %w", err)
	}
	report.Pushed = true
	return report, nil
}

// requireWorksOn lets a trunk pass, where every spec ends up, and any branch for a spec that is not committed yet and has none of its own.
func (c *Checkout) requireWorksOn(ctx context.Context, s *spec.Spec, branch string) error {
	committed, err := c.committedPaths(ctx)
	if err != nil || c.IsTrunk(branch) || s.WorksOn(c.Config.Branches, branch, committed) {
		return err
	}
	heads, err := c.heads(ctx)
	if err != nil {
		return err
	}
	m, err := c.memory()
	if err != nil {
		return err
	}
	if stopped := m.Stopped[branch]; stopped != nil && stopped.Request.Spec == s.Path {
		return nil
	}
	_, absent := fs.Stat(c.Git.FS(ctx, heads.local[branch]), s.Path)
	if absent != nil && !heads.has(s.Branch(c.Config.Branches)) {
		return nil
	}
	return s.WrongBranch(c.Config.Branches, branch, slices.AppendSeq(slices.Collect(maps.Keys(heads.local)), maps.Keys(heads.remote)))
}

// hasMerged reports whether the newest pull request from a branch is merged.
func hasMerged(pulls []spec.PullSummary, branch string) bool {
	for _, pull := range slices.Backward(pulls) {
		if pull.Branch == branch {
			return pull.Status == forge.Merged
		}
	}
	return false
}

// commitProgress makes no commit for timestamps alone, unless it is to go with work that is not pushed yet.
func (c *Checkout) commitProgress(ctx context.Context, folder spec.Folder, onForge specPulls, report *SyncReport) error {
	s, err := c.loadSpecForReport(ctx, folder)
	if err != nil {
		return err
	}
	s.TrackPulls(onForge.pulls()...)
	if err := c.addWaiting(ctx, s); err != nil {
		return err
	}
	report.Headline = s.Summary(nil).Headline
	changes, err := s.Changes()
	if err != nil {
		return err
	}
	last, err := c.lastWork(ctx)
	if err != nil {
		return err
	}
	var unpushed []string
	if last != "" && last != s.State().LastCommit {
		unpushed, err = c.Git.Unpushed(ctx, last)
		if err != nil {
			return err
		}
	}
	if changes.Substantial || len(unpushed) > 0 {
		if err := c.saveSpec(ctx, s); err != nil {
			return err
		}
	}
	paths, err := c.uncommittedProgress(ctx, folder)
	if err != nil || len(paths) == 0 {
		return err
	}
	report.Committed = true
	commits := render.Commits{Commits: c.Config.Commits}
	if commits.SignOff {
		commits.Author, err = c.Git.User(ctx)
		if err != nil {
			return err
		}
	}
	message := render.CommitMessage(commits.ChoreSubject(syncSubject+folder.Name)) + "\n" + report.Headline + "\n"
	if err := c.Git.CommitPaths(ctx, commits.Signed(message), paths); err != nil {
		return fmt.Errorf("the progress files could not be committed: %w", err)
	}
	return nil
}

// uncommittedProgress includes what a rule such as *.jsonl ignores, since runs commit that too. A spec that is ignored itself stays private.
func (c *Checkout) uncommittedProgress(ctx context.Context, folder spec.Folder) ([]string, error) {
	all := folder.ProgressPaths()
	paths, err := c.Git.IgnoredFiles(ctx, all)
	if err != nil {
		return nil, err
	}
	if slices.Contains(paths, folder.File(spec.TasksFile)) || slices.Contains(paths, folder.File(spec.MissionFile)) {
		paths = nil
	}
	changes, err := c.Git.Status(ctx, all...)
	for _, change := range changes {
		paths = append(paths, change.Path)
	}
	return paths, err
}

func (r SyncReport) print(p *printer) {
	if r.Committed {
		p.linef("Committed the progress.")
	}
	if r.Pulled {
		p.linef("Took in the new commits of %s.", r.remote)
	}
	switch {
	case r.Pushed:
		p.linef("Pushed %s.", r.Branch)
	case r.Withheld != "":
		p.linef("Did not push %s: %s.", r.Branch, r.Withheld)
	case !r.Committed && !r.Pulled:
		p.linef("%s is up to date.", r.Branch)
	}
	p.linef("%s", r.Headline)
}
