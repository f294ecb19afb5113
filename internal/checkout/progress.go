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

// isSync finds that in either style.
var isSync = regexp.MustCompile(`^(chore: )?(?i:` + syncSubject + `)`)

// Load reads a spec from the working tree, and passes on its warnings.
func (c *Checkout) Load(folder spec.Folder) (*spec.Spec, error) {
	s, err := spec.Load(c.files.FS(), folder)
	if err != nil {
		return nil, err
	}
	for _, warning := range s.Warnings() {
		c.warnf("%s", warning)
	}
	return s, nil
}

func (c *Checkout) open(ctx context.Context, specFlag, what string) (*spec.Spec, error) {
	folder, err := c.Choose(ctx, specFlag, what)
	if err != nil {
		return nil, err
	}
	return c.load(ctx, folder)
}

// load is Load for a report, which should not call landed pull requests open.
func (c *Checkout) load(ctx context.Context, folder spec.Folder) (*spec.Spec, error) {
	s, err := c.Load(folder)
	if err == nil {
		c.doubtLanded(ctx, s)
	}
	return s, err
}

// doubtLanded doubts the pull requests that a trunk's state lists, since the record of one mostly gets there with it.
func (c *Checkout) doubtLanded(ctx context.Context, s *spec.Spec) {
	onTrunk := sync.OnceValue(func() (numbers []int) {
		heads, _ := c.heads(ctx) // without them, the record stands
		for _, head := range c.trunkHeads(heads) {
			numbers = append(numbers, spec.RecordedPulls(c.Git.FS(ctx, head), s.Folder)...)
		}
		return numbers
	})
	s.DoubtPulls(func(number int) bool { return slices.Contains(onTrunk(), number) })
}

// Update changes a spec's progress in the working tree, under the lock. It
// writes nothing if change fails, or moved only timestamps.
func (c *Checkout) Update(ctx context.Context, folder spec.Folder, change func(*spec.Spec) error) error {
	unlock, err := c.Lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	return c.update(ctx, folder, change)
}

func (c *Checkout) update(ctx context.Context, folder spec.Folder, change func(*spec.Spec) error) error {
	s, err := c.load(ctx, folder)
	if err != nil {
		return err
	}
	if err := change(s); err != nil {
		return err
	}
	if changes, err := s.Changes(); err != nil || !changes.Substantial {
		return err
	}
	return c.save(ctx, s)
}

// save brings the timestamps up to date, and writes each changed file atomically.
func (c *Checkout) save(ctx context.Context, s *spec.Spec) error {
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
	return errors.Join(c.write(s.Folder, changes.Files...), c.mergePlansByMeaning(ctx, s.Folder))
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

// write replaces files of a spec folder. Through os.Root, no link or ".." leads out of that folder.
func (c *Checkout) write(folder spec.Folder, files ...spec.File) error {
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
	if err := c.update(ctx, folder, func(s *spec.Spec) error { return s.Record(op) }); err != nil {
		return err
	}
	failure := work()
	if ctx.Err() != nil && failure != nil {
		return fmt.Errorf("%w; harness recover finishes or undoes what was begun", failure)
	}
	err := c.update(context.WithoutCancel(ctx), folder, func(s *spec.Spec) error {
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
