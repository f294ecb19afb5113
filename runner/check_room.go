package runner

import (
	"context"

	"github.com/agentharness/agent-harness/internal/git"
)

// mainRoom names the folder of the clean room that gives the verdict.
const mainRoom = "check"

// A spareRoom is a clean room that is checked out while an agent works. Nothing runs in it until it has the commit to check.
type spareRoom struct {
	ready  chan struct{}
	cancel context.CancelFunc
	room   *room
	err    error
}

func (e *execution) prepareSpare(ctx context.Context) {
	if e.spare != nil || len(e.job.Verify) == 0 {
		return
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	s, commit := &spareRoom{ready: make(chan struct{}), cancel: cancel}, e.tree.Head()
	e.spare = s
	go func() {
		defer close(s.ready)
		s.room, s.err = e.openCleanRoom(ctx, mainRoom, commit, nil)
	}()
}

// takeSpare returns nil if there is none.
func (e *execution) takeSpare(ctx context.Context) *room {
	s := e.spare
	if s == nil {
		return nil
	}
	e.spare = nil
	defer s.cancel()
	defer context.AfterFunc(ctx, s.cancel)()
	<-s.ready
	if s.err != nil {
		return nil // opening another will show whether the cause lasts
	}
	return s.room
}

func (e *execution) dropSpare() {
	if e.spare != nil {
		e.spare.cancel()
	}
	if room := e.takeSpare(context.Background()); room != nil {
		room.close()
	}
}

// openCleanRoom opens a room with a commit of the agents' workspace, and nothing else of the job.
func (e *execution) openCleanRoom(ctx context.Context, name, commit string, run installer) (*room, error) {
	layers, err := e.space.layersAt(ctx, commit, e.tree, run)
	if err != nil {
		return nil, err
	}
	return e.space.openCleanRoom(ctx, name, layers, e.tree, borrowCache)
}

// cleanRoom returns the room that gives the verdict, which is the spare if that can be used.
func (e *execution) cleanRoom(ctx context.Context, commit string) (*room, error) {
	if room := e.takeSpare(ctx); room != nil {
		if e.switchTo(ctx, room, commit) {
			return room, nil
		}
		room.close()
	}
	return e.openCleanRoom(ctx, mainRoom, commit, e.installAsStage)
}

// switchTo reports whether the room is now as a fresh one would be.
func (e *execution) switchTo(ctx context.Context, r *room, commit string) bool {
	changed, err := e.tree.ChangedPaths(ctx, git.Span{From: r.tree.Head(), To: commit})
	return err == nil && !e.space.needsInstall(changed) && canSwitchInPlace(changed, r.layers.snapshot) &&
		!r.movesSubmodules(ctx, commit, changed) && r.tree.Switch(ctx, commit) == nil && r.fillLFS(ctx) == nil && r.tree.Backdate(ctx, changed) == nil
}
