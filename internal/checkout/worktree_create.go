package checkout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/lib/document"
	"github.com/agentharness/agent-harness/internal/lib/refusal"
	"github.com/agentharness/agent-harness/internal/spec"
)

// NewWorktree is a worktree that is ready for work.
type NewWorktree struct {
	Path          string `json:"path"`
	Branch        string `json:"branch"`
	FromRemote    bool   `json:"fromRemote"`
	DevServerPort int    `json:"devServerPort"`
	EnvFile       string `json:"envFile"`
	// Existed is set if the branch had a worktree already.
	Existed bool `json:"existed"`

	remote    string
	createdAt time.Time
}

// CreateWorktree makes a worktree for a sub-branch. name is the last part of
// the branch's name, or the whole of it. A branch that exists here or at the remote
// is used; otherwise it starts at from, or at the spec's work.
func (c *Checkout) CreateWorktree(ctx context.Context, specFlag, name, from string) (NewWorktree, error) {
	unlock, err := c.lock(ctx)
	if err != nil {
		return NewWorktree{}, err
	}
	defer unlock()
	folder, branch, heads, err := c.chooseBranch(ctx, specFlag, name)
	if err != nil {
		return NewWorktree{}, err
	}
	if from != "" && heads.has(branch) {
		return NewWorktree{}, refusal.Errorf("The branch %s exists already, so it cannot start at %s. Leave out --from.", branch, from)
	}
	trees, err := c.Git.Worktrees(ctx)
	if err != nil {
		return NewWorktree{}, err
	}
	made := NewWorktree{Path: c.worktreePath(trees, folder, branch), Branch: branch, FromRemote: heads.local[branch] == "" && heads.has(branch), remote: c.Git.Remote}
	if i := slices.IndexFunc(trees, func(t git.LinkedWorktree) bool { return t.Branch == branch }); i >= 0 {
		if trees[i].Path != made.Path || trees[i].Missing || trees[i].Initializing {
			return NewWorktree{}, refusal.Errorf("%s is checked out at %s. If that is gone or half made, run harness worktree cleanup or harness recover.", branch, trees[i].Path)
		}
		made.Existed = true
		return made, c.ensureEnvFile(ctx, folder, &made)
	}
	if entries, err := os.ReadDir(made.Path); len(entries) > 0 || (err != nil && !errors.Is(err, fs.ErrNotExist)) {
		return NewWorktree{}, refusal.Errorf("%s is in the way. Move it, or choose another name.", made.Path)
	}
	if heads.local[branch] == "" {
		if err := c.createBranch(ctx, heads, folder, branch, from); err != nil {
			return NewWorktree{}, err
		}
	}
	err = c.journalIfHere(ctx, folder, spec.WorktreeCreate{Branch: branch, Path: made.Path, FromRemote: made.FromRemote},
		func() error { return c.addWorktree(ctx, folder, &made) },
		func(s *spec.Spec) error { return s.AddWorktree(made.record()) })
	if _, absent := os.Stat(filepath.Join(made.Path, folder.Path)); err == nil && absent != nil {
		c.warnf("the worktree lacks %s, because that folder is not committed on %s", folder.Path, branch)
	}
	return made, err
}

// chooseBranch fetches, and finds the branch for a name. One that starts with the remote's is never new.
func (c *Checkout) chooseBranch(ctx context.Context, specFlag, name string) (folder spec.Folder, branch string, h heads, err error) {
	name, theirs := strings.CutPrefix(name, c.Git.Remote+"/")
	var also []string
	if valid, err := c.Git.IsBranchName(ctx, name); err != nil {
		return folder, "", h, err
	} else if valid {
		also = []string{name}
	}
	h, err = c.freshHeads(ctx, also...)
	if err != nil {
		return folder, "", h, err
	}
	folder, branch, err = c.subBranch(ctx, h, specFlag, name)
	if err == nil && theirs && !h.has(branch) {
		err = refusal.Errorf("%s has no branch %s. To start a new one, leave out %[1]s/.", c.Git.Remote, document.Quote(name))
	}
	return folder, branch, h, err
}

// subBranch finds the spec and the branch that a name stands for.
func (c *Checkout) subBranch(ctx context.Context, h heads, specFlag, name string) (spec.Folder, string, error) {
	branches := c.Config.Branches
	// The spec of someone else's branch may be on that branch alone.
	places := []fs.FS{c.indexed(ctx)}
	if h.has(name) {
		places = append(places, c.Git.FS(ctx, h.of(name)))
	}
	for _, place := range places {
		folder, err := spec.Choose(place, branches, spec.Hints{Spec: specFlag, Branch: name})
		if err == nil && h.has(name) && folder.Owns(branches, name) {
			return folder, name, nil
		}
		if description, isSub := folder.Description(branches, name); err == nil && isSub {
			return c.newSubBranch(h, folder, description)
		}
	}
	folder, err := c.chooseSpec(ctx, specFlag, "")
	if err != nil {
		return folder, "", err
	}
	return c.newSubBranch(h, folder, name)
}

func (c *Checkout) newSubBranch(h heads, folder spec.Folder, description string) (spec.Folder, string, error) {
	if !spec.IsSlug(description) {
		return folder, "", refusal.Errorf("%s is no branch of %s, and a new one's name takes only lower-case letters, digits and hyphens, such as %s.",
			document.Quote(description), folder.Name, cmp.Or(spec.Slugify(description), "add-login"))
	}
	if patterned, _ := folder.SubBranches(c.Config.Branches, description); h.has(patterned) {
		return folder, patterned, nil
	}
	return folder, folder.SubBranch(c.Config.Branches, description, h.has), nil
}

// worktreeBase is relative to the main working tree, so that worktrees do not nest.
func (c *Checkout) worktreeBase(trees []git.LinkedWorktree) string {
	base := c.Config.Worktrees.BasePath
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(base, "~/") {
		base = filepath.Join(home, base[2:])
	}
	if !filepath.IsAbs(base) {
		base = filepath.Join(trees[0].Path, base)
	}
	return resolved(base)
}

func (c *Checkout) worktreePath(trees []git.LinkedWorktree, folder spec.Folder, branch string) string {
	description, _ := folder.Description(c.Config.Branches, branch)
	name := folder.Expand(c.Config.Worktrees.NamePattern, strings.ReplaceAll(description, "/", "-"))
	return filepath.Join(c.worktreeBase(trees), strings.Trim(name, "-_"))
}

func (c *Checkout) createBranch(ctx context.Context, h heads, folder spec.Folder, branch, from string) error {
	start := c.Git.RemotePrefix() + branch
	if h.has(branch) {
		from = c.Git.Remote + "/" + branch
	} else {
		current, err := c.Git.Branch(ctx)
		if err != nil {
			return err
		}
		if own := folder.Branch(c.Config.Branches); from == "" && h.has(own) && !folder.Owns(c.Config.Branches, current) {
			from = own
		}
		start, err = c.startingPoint(ctx, h, from)
		if err != nil {
			return err
		} else if start == "" {
			return refusal.Errorf("A worktree needs a commit to start from. Make the first one.")
		}
		from = cmp.Or(from, current, start)
	}
	return c.journalIfHere(ctx, folder, spec.BranchCreate{Branch: branch, From: from}, func() error { return c.Git.CreateBranch(ctx, branch, start) }, nil)
}

// journalIfHere records nothing for a spec that this working tree does not have.
func (c *Checkout) journalIfHere(ctx context.Context, folder spec.Folder, data spec.Payload, work func() error, done func(*spec.Spec) error) error {
	if _, err := c.files.Lstat(folder.Path); errors.Is(err, fs.ErrNotExist) {
		return work()
	}
	return c.journal(ctx, folder, data, work, done)
}

func (c *Checkout) addWorktree(ctx context.Context, folder spec.Folder, made *NewWorktree) error {
	trees, err := c.Git.Worktrees(ctx)
	if err != nil {
		return err
	}
	if inside, err := filepath.Rel(trees[0].Path, made.Path); err == nil && filepath.IsLocal(inside) {
		if err := c.addToInfo("exclude", "/"+git.EscapeGlob(filepath.ToSlash(inside))+"/"); err != nil {
			return err
		}
	}
	if err := c.Git.AddWorktree(ctx, made.Path, made.Branch); err != nil {
		// Git removes one that it could not finish, but not for a hook's sake.
		trees, _ = c.Git.Worktrees(ctx)
		if !slices.ContainsFunc(trees, func(t git.LinkedWorktree) bool {
			return t.Path == made.Path && t.Branch == made.Branch && !t.Missing && !t.Initializing
		}) {
			return fmt.Errorf("make the worktree: %w", err)
		}
		c.warnf(hookFailed, err)
	}
	return c.ensureEnvFile(ctx, folder, made)
}

func (w NewWorktree) record() spec.Worktree {
	return spec.Worktree{Path: w.Path, Branch: w.Branch, CreatedAt: w.createdAt, DevServerPort: w.DevServerPort}
}

func (w NewWorktree) print(p *printer) {
	switch {
	case w.Existed:
		p.linef("%s has a worktree already:", w.Branch)
	case w.FromRemote:
		p.linef("Created a worktree for %s, from %s:", w.Branch, w.remote)
	default:
		p.linef("Created a worktree for %s:", w.Branch)
	}
	p.linef("  %s", w.Path)
	p.linef("Its %s has DEV_SERVER_PORT=%d.", w.EnvFile, w.DevServerPort)
}
