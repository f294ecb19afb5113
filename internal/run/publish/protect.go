package publish

import (
	"context"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/agentharness/agent-harness/config"
	"github.com/agentharness/agent-harness/internal/forge/providers"
	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/job"
)

const (
	maxPatchBytes = 24 << 10
	maxPatchPaths = 200
)

// alwaysProtected are the files through which a branch gets code run with secrets: CI definitions and agents' settings.
var alwaysProtected = slices.Concat(providers.CIGlobs(), providers.OutsideCIPaths, []string{
	config.RepoFile, "bitbucket-pipelines.yml", "**/jenkinsfile",
	"**/.claude/**", "**/.mcp.json", "**/.codex/**", "**/.gemini/**", "**/.aider*.{yml,yaml,json}", "**/.opencode/**", "**/opencode.{json,jsonc}",
})

// protectedIn lists the protected paths that any commit of the work touches, in order.
func (p *Publisher) protectedIn(ctx context.Context, r *run.Run, work run.Work, reserved []string) ([]string, error) {
	paths, err := p.touchedBy(ctx, work)
	return slices.DeleteFunc(paths, func(path string) bool {
		return !p.Protects(path) && !anyCovers(r.Protected, path) && !job.Matches(reserved, path)
	}), err
}

func (p *Publisher) touchedBy(ctx context.Context, work run.Work) ([]string, error) {
	commits, err := p.Git.Log(ctx, []string{work.Head}, work.Base)
	if err != nil {
		return nil, err
	}
	paths, err := p.Git.TouchedPaths(ctx, idsOf(commits))
	return slicesx.Union(paths), err
}

func idsOf(commits []git.Commit) []string {
	return slicesx.Map(commits, func(c git.Commit) string { return c.ID })
}

// Protects reports whether only a person may change a path.
func (p *Publisher) Protects(path string) bool {
	return anyCovers(alwaysProtected, path) || anyCovers(p.Config.Run.ProtectedPaths, path)
}

func anyCovers(globs []string, path string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool { return covers(glob, path) })
}

// covers ignores letter case, as some file systems do. It takes in all below a
// folder that it names, and a link that would stand in for a folder on its way.
func covers(glob, path string) bool {
	glob, path = strings.ToLower(glob), strings.ToLower(path)
	return doublestar.MatchUnvalidated(glob, path) || doublestar.MatchUnvalidated(glob+"/**", path) || strings.HasPrefix(glob, path+"/")
}

// withhold takes protected changes out of the work, and returns them as a patch.
// Even the branch that keeps the work must not have them: CI runs there too.
func (p *Publisher) withhold(ctx context.Context, work run.Work, paths []string) (run.Work, *run.Patch, error) {
	text, whole, err := p.Git.Patch(ctx, git.Span{From: work.Base, To: work.Head}, paths[:min(len(paths), maxPatchPaths)], maxPatchBytes)
	if err != nil {
		return work, nil, err
	}
	patch := &run.Patch{Paths: paths}
	if whole && len(paths) <= maxPatchPaths {
		patch.Text = text
	}
	work, err = p.without(ctx, work, paths)
	return work, patch, err
}

// without rewrites work as one line of commits that leave some paths as its base has them.
func (p *Publisher) without(ctx context.Context, work run.Work, paths []string) (run.Work, error) {
	commits, err := p.Git.Log(ctx, []string{work.Head}, work.Base)
	if err != nil {
		return work, err
	}
	tip, err := p.Git.ReadCommit(ctx, work.Base)
	if err != nil {
		return work, err
	}
	for _, c := range firstParents(commits, work.Head) {
		c.Tree, err = p.Git.CopyPaths(ctx, c.Tree, work.Base, paths)
		if err != nil {
			return work, err
		}
		c.Parents = []string{tip.ID}
		if c.Tree != tip.Tree {
			tip, err = p.Git.WriteCommit(ctx, c, p.By)
			if err != nil {
				return work, err
			}
		}
	}
	return run.Work{Base: work.Base, Head: tip.ID}, nil
}

// firstParents keeps the commits that lead to head by first parents. Both lists have parents first.
func firstParents(commits []git.Commit, head string) (line []git.Commit) {
	for _, c := range slices.Backward(commits) {
		if c.ID == head {
			line, head = append(line, c), c.FirstParent()
		}
	}
	slices.Reverse(line)
	return line
}
