package checkout

import (
	"context"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/google/renameio/v2"

	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/spec"
)

// syncSubject starts the message of a commit that holds nothing but progress.
const syncSubject = "Record the progress of "

// isSync finds that subject in either style of message.
var isSync = regexp.MustCompile(`^(chore: )?(?i:` + syncSubject + `)`)

// loadSpec reads a spec from the working tree, and passes on its warnings.
func (c *Checkout) loadSpec(folder spec.Folder) (*spec.Spec, error) {
	s, err := spec.Load(c.files.FS(), folder)
	if err != nil {
		return nil, err
	}
	for _, warning := range s.Warnings() {
		c.warnf("%s", warning)
	}
	return s, nil
}

func (c *Checkout) openSpec(ctx context.Context, specFlag, what string) (*spec.Spec, error) {
	folder, err := c.chooseSpec(ctx, specFlag, what)
	if err != nil {
		return nil, err
	}
	return c.loadSpecForReport(ctx, folder)
}

// loadSpecForReport is loadSpec for a report, which should not call landed pull requests open.
func (c *Checkout) loadSpecForReport(ctx context.Context, folder spec.Folder) (*spec.Spec, error) {
	s, err := c.loadSpec(folder)
	if err == nil {
		c.markLandedUnknown(ctx, s)
	}
	return s, err
}

// markLandedUnknown no longer takes for open the pull requests that a trunk's state lists, since a record mostly lands with its pull request.
func (c *Checkout) markLandedUnknown(ctx context.Context, s *spec.Spec) {
	onTrunk := sync.OnceValue(func() (numbers []int) {
		heads, _ := c.heads(ctx) // without them, the record stands
		for _, head := range c.trunkHeads(heads) {
			numbers = append(numbers, spec.RecordedPulls(c.Git.FS(ctx, head), s.Folder)...)
		}
		return numbers
	})
	s.MarkPullsUnknown(func(number int) bool { return slices.Contains(onTrunk(), number) })
}

// lockAndUpdateSpec changes a spec's progress in the working tree, under the lock. It
// writes nothing if change fails, or moved only timestamps.
func (c *Checkout) lockAndUpdateSpec(ctx context.Context, folder spec.Folder, change func(*spec.Spec) error) error {
	unlock, err := c.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	return c.updateSpec(ctx, folder, change)
}

func (c *Checkout) updateSpec(ctx context.Context, folder spec.Folder, change func(*spec.Spec) error) error {
	s, err := c.loadSpecForReport(ctx, folder)
	if err != nil {
		return err
	}
	if err := change(s); err != nil {
		return err
	}
	if changes, err := s.Changes(); err != nil || !changes.Substantial {
		return err
	}
	return c.saveSpec(ctx, s)
}

// saveSpec brings the timestamps up to date, and writes each changed file atomically.
func (c *Checkout) saveSpec(ctx context.Context, s *spec.Spec) error {
	last, err := c.lastWork(ctx)
	if err != nil {
		return err
	}
	s.SetLastCommit(last)
	s.Touch(time.Now())
	s.AccessWorktree(c.Root, time.Now())
	for _, recorded := range s.State().Worktrees {
		if tree, err := git.OpenCheckout(ctx, recorded.Path); err == nil && tree.CommonDir == c.Git.CommonDir {
			s.AccessWorktree(tree.Dir, tree.LastUsed())
		}
	}
	changes, err := s.Changes()
	if err != nil {
		return err
	}
	return errors.Join(c.writeSpecFiles(s.Folder, changes.Files...), c.mergePlansByMeaning(ctx, s.Folder))
}

// lastWork is the newest commit that is not one of sync's, or "" before the first.
func (c *Checkout) lastWork(ctx context.Context) (string, error) {
	head, err := c.Git.Resolve(ctx, "HEAD")
	for head != "" && err == nil {
		var commit git.Commit
		commit, err = c.Git.ReadCommit(ctx, head)
		if len(commit.Parents) != 1 || !isSync.MatchString(commit.Message) {
			break
		}
		head = commit.Parents[0]
	}
	return head, err
}

// writeSpecFiles replaces files of a spec folder. Through os.Root, no link or ".." leads out of that folder.
func (c *Checkout) writeSpecFiles(folder spec.Folder, files ...spec.File) error {
	if err := c.files.MkdirAll(folder.Dir(), 0o777); err != nil {
		return err
	}
	root, err := c.files.OpenRoot(folder.Dir())
	if err != nil {
		return err
	}
	defer root.Close()
	for _, file := range files {
		name := strings.TrimPrefix(file.Path, folder.Dir()+"/")
		err = root.MkdirAll(path.Dir(name), 0o777)
		if err == nil {
			err = renameio.WriteFile(name, file.Data, 0o666, renameio.WithRoot(root), renameio.WithExistingPermissions())
		}
		if err != nil {
			return fmt.Errorf("write %s: %w", file.Path, err)
		}
	}
	return nil
}

// journal records an operation before it is done, so that recover can find
// it, and again after. On success, done also changes the state. The lock must be held.
func (c *Checkout) journal(ctx context.Context, folder spec.Folder, data spec.Payload, work func() error, done func(*spec.Spec) error) error {
	op := spec.Begin(data, time.Now())
	if err := c.updateSpec(ctx, folder, func(s *spec.Spec) error { return s.Record(op) }); err != nil {
		return err
	}
	failure := work()
	if ctx.Err() != nil && failure != nil {
		return fmt.Errorf("%w; harness recover finishes or undoes what was begun", failure)
	}
	err := c.updateSpec(context.WithoutCancel(ctx), folder, func(s *spec.Spec) error {
		if failure != nil {
			return s.Record(op.Failed(time.Now(), failure.Error()))
		}
		if done != nil {
			if err := done(s); err != nil {
				return err
			}
		}
		return s.Record(op.Completed(time.Now()))
	})
	if failure != nil {
		return failure
	}
	return err
}
