package publish

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/kinds"
	"github.com/agentharness/agent-harness/internal/spec"
)

// PhaseProgress commits what became of the current phase on top of a commit, or returns nil if there is nothing to record.
func (p *Publisher) PhaseProgress(ctx context.Context, r *run.Run, on, blocked string) (*git.Commit, error) {
	phase, record := r.Current(), kinds.Of(r).Record
	if record == nil {
		return nil, nil
	}
	message, at := func() string { return completion(r, phase) }, time.Now().UTC()
	if blocked != "" {
		message, at = func() string { return "Record why run " + r.ID + " stopped" }, r.EndedAt
	}
	return p.commitEdit(ctx, on, spec.FolderAt(r.Request.Spec), message, render.RequestedBy(r), func(s *spec.Spec) error {
		return record(s, r, phase, blocked, at)
	})
}

// completion names the tasks as the list has them, which recording them finds out.
func completion(r *run.Run, phase *run.Phase) string {
	var ids []string
	for _, task := range phase.Tasks {
		if !task.Unlisted {
			ids = append(ids, cmp.Or(task.Renumbered, task.ID))
		}
	}
	switch {
	case ids == nil:
		return "Record run " + r.ID
	case len(ids) > 4:
		return fmt.Sprintf("Record %d tasks as completed", len(ids))
	}
	return "Record " + strings.Join(ids, ", ") + " as completed"
}

// Progress commits the waiting progress and an edit of a spec's progress files
// on top of a commit. It returns nil if no more than a timestamp would change.
func (p *Publisher) Progress(ctx context.Context, on string, folder spec.Folder, message string, edit func(*spec.Spec) error) (*git.Commit, error) {
	return p.commitEdit(ctx, on, folder, func() string { return message }, nil, edit)
}

func (p *Publisher) commitEdit(ctx context.Context, on string, folder spec.Folder, message func() string, trailers []render.Trailer, edit func(*spec.Spec) error) (*git.Commit, error) {
	parent, err := p.Git.ReadCommit(ctx, on)
	if err != nil {
		return nil, err
	}
	changes, err := p.edit(ctx, on, folder, edit)
	if err != nil || !changes.Substantial {
		return nil, err
	}
	trailers = append([]render.Trailer{{Key: "Spec", Value: folder.Name}}, trailers...)
	c := git.Commit{Tree: parent.Tree, Parents: []string{on}, Message: render.Commits{Commits: p.Config.Commits, Author: p.By}.Chore(message(), trailers...)}
	for _, file := range changes.Files {
		c.Tree, err = p.Git.PutFile(ctx, c.Tree, file.Path, file.Data)
		if err != nil {
			return nil, err
		}
	}
	c, err = p.Git.WriteCommit(ctx, c, p.By)
	if err != nil {
		return nil, err
	}
	return &c, nil
}

// edit returns what the waiting progress and an edit would change in a commit's progress files.
func (p *Publisher) edit(ctx context.Context, on string, folder spec.Folder, edit func(*spec.Spec) error) (spec.Changes, error) {
	s, err := spec.Load(p.Git.FS(ctx, on), folder)
	if err == nil {
		err = errors.Join(p.Waiting(s), edit(s))
	}
	if err != nil {
		return spec.Changes{}, err
	}
	s.SetLastCommit(on)
	return s.Changes()
}
