package checkout

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
	"github.com/agentharness/agent-harness/internal/run/briefing"
)

// submitForge also opens and updates pull requests.
type submitForge interface {
	treeForge
	ClosedWithBase(ctx context.Context, number int) (bool, error)
	TemplatePlaces() []string
	OpenPull(ctx context.Context, pull forge.NewPull) (forge.Pull, error)
	Retarget(ctx context.Context, number int, base string) error
	SetTitle(ctx context.Context, pull forge.Pull, title string) error
	SetBody(ctx context.Context, number int, body string) error
}

// publish pushes, and then sees to the pull requests from the bottom up.
func (s *submission) publish(ctx context.Context, m *memory) error {
	if err := s.preventFalseMerges(ctx); err != nil {
		return err
	}
	pushed, err := s.push(ctx)
	if err != nil {
		return err
	}
	template := briefing.Template(s.Git.FS(ctx, s.tips.remote[s.defaultBranch]), s.client.TemplatePlaces())
	for _, n := range s.selected {
		if err := s.openOrUpdatePull(ctx, m, n, template); err != nil {
			return fmt.Errorf("the pull request of %s: %w", n.name, err)
		}
		// Until it has a pull request, what a branch tracks may be all that tells its parent.
		if !s.DryRun && n.tracked != n.upstream {
			if err := s.Git.Track(ctx, n.name, n.upstream); err != nil {
				return err
			}
		}
	}
	s.startPipelines(ctx, pushed)
	return nil
}

// preventFalseMerges aims a pull request at the trunk if its old base is about to hold it, as when
// two branches change places. The forge would take that for its merge, which nobody can undo.
func (s *submission) preventFalseMerges(ctx context.Context) error {
	for _, n := range s.selected {
		if s.DryRun || n.pull == nil {
			continue
		}
		if old := byUpstream(s.selected, n.pull.Base); old == nil || !old.standsOn(n) {
			continue
		}
		trunk, err := s.trunkOf(ctx, n)
		if err != nil {
			return err
		}
		if err := s.retarget(ctx, n, trunk); err != nil {
			return err
		}
	}
	return nil
}

func (s *submission) retarget(ctx context.Context, n *node, base string) error {
	if !s.DryRun {
		if err := s.client.Retarget(ctx, n.pull.Number, base); err != nil {
			return err
		}
		n.pull.Base = base
	}
	s.entries[n].Retargeted = base == s.entries[n].Base
	return nil
}

// push returns the branches that went in one push. Where the remote takes none that is atomic, they go one by one.
func (s *submission) push(ctx context.Context) ([]*node, error) {
	nodes := slicesx.Filter(s.selected, func(n *node) bool { return n.next != n.remote })
	err := s.pushTogether(ctx, nodes)
	if errors.Is(err, git.ErrNotAtomic) {
		err = nil
		for ; len(nodes) > 0 && err == nil; nodes = nodes[1:] {
			err = s.pushTogether(ctx, nodes[:1])
		}
	}
	if refused, ok := errors.AsType[*git.RefusedError](err); ok && refused.Stale {
		return nil, errors.New("somebody has just pushed to the chain, so the push was refused")
	}
	return nodes, err
}

func (s *submission) pushTogether(ctx context.Context, nodes []*node) error {
	updates := slicesx.Map(nodes, func(n *node) git.Update { return git.Update{Branch: n.upstream, From: n.remote, To: n.next} })
	if updates != nil && !s.DryRun {
		if err := s.Git.PushUpdates(ctx, updates...); err != nil {
			return err
		}
	}
	for _, n := range nodes {
		s.entries[n].Pushed = true
	}
	return nil
}

// startPipelines starts the pipelines that GitLab leaves out of a push of many branches.
func (s *submission) startPipelines(ctx context.Context, pushed []*node) {
	pipelines, has := s.client.(forge.Pipelines)
	if !has || s.DryRun {
		return
	}
	// Git sends the branches that exist by name, and then the new ones.
	var existing, created []string
	for _, n := range pushed {
		if n.remote != "" {
			existing = append(existing, n.upstream)
		} else {
			created = append(created, n.upstream)
		}
	}
	slices.Sort(existing)
	for _, name := range pipelines.Skipped(append(existing, created...)) {
		n := byUpstream(pushed, name)
		if err := pipelines.StartSkipped(ctx, n.pull.Number, n.next); err != nil {
			s.warnf("%s may have no pipeline: %v", n.pull.Link, err)
		}
	}
}

func (s *submission) openOrUpdatePull(ctx context.Context, m *memory, n *node, template string) error {
	entry := s.entries[n]
	var messages []string
	for _, commit := range n.own {
		if !isMerge(commit) {
			messages = append(messages, commit.Message)
		}
	}
	title, body := render.Submitted(n.upstream, messages, template)
	entry.Title = title
	if n.pull == nil {
		return s.openPull(ctx, m, n, forge.NewPull{Branch: n.upstream, Base: entry.Base, Title: title, Body: body, Draft: s.Draft})
	}
	if n.pull.Base != entry.Base {
		if err := s.retarget(ctx, n, entry.Base); err != nil {
			return err
		}
	}
	err := s.reword(ctx, m, n, title, body)
	entry.Title = n.pull.Title
	return err
}

func (s *submission) openPull(ctx context.Context, m *memory, n *node, wanted forge.NewPull) error {
	if s.DryRun {
		s.entries[n].Opened = true
		return nil
	}
	pull, err := s.client.OpenPull(ctx, wanted)
	if err != nil {
		return err
	}
	n.pull, s.entries[n].Pull, s.entries[n].Opened = &pull, &pull, true
	return m.saveText(pull, writtenText{Title: writtenAs(wanted.Title, pull.Title), Body: writtenAs(wanted.Body, pull.Body)})
}

// writtenText is what submit last wrote in a pull request.
type writtenText struct {
	Title written `json:"title"`
	Body  written `json:"body"`
}

// written has digests of a text as it was sent, and as the forge then showed it.
type written struct {
	Sent  string `json:"sent"`
	Shown string `json:"shown"`
}

func textDigest(text string) string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(text))) }

func writtenAs(sent, shown string) written { return written{textDigest(sent), textDigest(shown)} }

// outdated reports whether the commits now give another text, and nobody has edited the old one.
func (w written) outdated(wanted, shown string) bool {
	return w.Shown == textDigest(shown) && w.Sent != textDigest(wanted)
}

func (m *memory) saveText(pull forge.Pull, text writtenText) error {
	m.Texts[pull.URL] = text
	return m.save()
}

// reword keeps a title and a text in step with the commits, each until a person edits it.
func (s *submission) reword(ctx context.Context, m *memory, n *node, title, body string) error {
	text := m.Texts[n.pull.URL]
	if !text.Title.outdated(title, n.pull.Title) && !text.Body.outdated(body, n.pull.Body) {
		return nil
	}
	if s.DryRun {
		s.entries[n].Reworded = true
		return nil
	}
	// The push may have taken minutes, with its hooks.
	pull, err := s.client.Pull(ctx, n.pull.Number)
	newTitle, newBody := text.Title.outdated(title, pull.Title), text.Body.outdated(body, pull.Body)
	if err == nil && newTitle {
		err = s.client.SetTitle(ctx, pull, title)
	}
	if err == nil && newBody {
		err = s.client.SetBody(ctx, pull.Number, body)
	}
	if err == nil {
		pull, err = s.client.Pull(ctx, pull.Number)
	}
	if err != nil {
		return err
	}
	if newTitle {
		text.Title = writtenAs(title, pull.Title)
	}
	if newBody {
		text.Body = writtenAs(body, pull.Body)
	}
	*n.pull, s.entries[n].Reworded = pull, newTitle || newBody
	return m.saveText(pull, text)
}
