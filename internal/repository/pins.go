package repository

import (
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/rs/zerolog"

	"github.com/agentharness/agent-harness/internal/git"
)

// A mirror's own refs hold commits that the forge may lack: where a job starts, work
// between two jobs, what an undo brings back. Pins make them outlast the mirror.
const (
	ownRefs      = "refs/harness/"
	maxPackBytes = 256 << 20
)

// Pin is a place of one of a mirror's own refs. A ref that moves forward gains a
// layer, so that a long run does not pack all its earlier work again for each job.
type Pin struct {
	Ref, Commit string
	Layer       int
	// Pack has the objects of Commit that Bases and the layers below lack. It is empty if those were too many.
	Pack string
	// Bases is empty in a layer of files alone, which several refs may share.
	Bases []string
}

func (p Pin) onlyFiles() bool { return len(p.Bases) == 0 }

// PinSource has a repository's pins.
type PinSource interface {
	// List gives each ref's layers from the lowest.
	List(ctx context.Context) ([]Pin, error)
	CopyPack(ctx context.Context, pack string, to io.Writer) error
}

// PinKeeper changes them.
type PinKeeper interface {
	SavePack(ctx context.Context, pack io.Reader) (id string, err error)
	// SavePins replaces each one's layer and those above it. One that has no commit only removes them.
	SavePins(ctx context.Context, pins []Pin) error
}

// PinRefs stores a pin for each of the mirror's own refs, and then sets it. An empty commit removes both.
// Without the pin, the next fetch would undo the change. A checkout has no Keeper, and only sets the refs.
func (r *Repository) PinRefs(ctx context.Context, refs map[string]string) error {
	var pins []Pin
	var commits []string
	for ref, commit := range refs {
		if !strings.HasPrefix(ref, ownRefs) {
			continue
		}
		pins = append(pins, Pin{Ref: ref, Commit: commit})
		if commit != "" {
			commits = append(commits, commit)
		}
	}
	if pins != nil && r.Keeper != nil {
		layers, err := r.pack(ctx, pins, commits)
		if err != nil {
			return err
		}
		if err := r.Keeper.SavePins(ctx, layers); err != nil {
			return err
		}
	}
	err := r.Mirror.SetRefs(ctx, refs)
	if err == nil && r.own != nil {
		maps.Copy(r.own, refs)
	}
	return err
}

// Pinned lists the mirror's own refs that begin with a prefix. It needs a fetch before it, and starts no process.
func (r *Repository) Pinned(prefix string) (refs []string) {
	for ref, commit := range r.own {
		if commit != "" && strings.HasPrefix(ref, prefix) {
			refs = append(refs, ref)
		}
	}
	return refs
}

// pack returns the layers that pins gain, each ref's from the lowest. It counts
// only on what the trunks have, since any other branch may be rewritten.
func (r *Repository) pack(ctx context.Context, pins []Pin, commits []string) (layers []Pin, err error) {
	if commits == nil {
		return pins, nil
	}
	snapshot, err := r.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	var bases []string
	for branch, head := range snapshot.Heads {
		if head != "" && snapshot.IsTrunk(branch) {
			bases = append(bases, head)
		}
	}
	known, lowest := bases, 0
	if len(pins) == 1 {
		if below, err := r.layerBelow(ctx, pins[0], bases); err != nil {
			return nil, err
		} else if below != nil {
			lowest, known = below.Layer+1, append(slices.Clone(bases), below.Commit)
		}
	}
	files, pack, err := r.savePacks(ctx, commits, known)
	for _, pin := range pins {
		if pin.Commit == "" {
			layers = append(layers, pin)
			continue
		}
		for i, layer := range append(slices.Clone(files), Pin{Commit: pin.Commit, Pack: pack, Bases: bases}) {
			layer.Ref, layer.Layer = pin.Ref, lowest+i
			layers = append(layers, layer)
		}
	}
	return layers, err
}

// layerBelow returns the ref's last pin, if neither that work nor the trunks under it have been rewritten since.
func (r *Repository) layerBelow(ctx context.Context, pin Pin, bases []string) (*Pin, error) {
	pins, err := r.Pins.List(ctx)
	layers := layersByRef(pins)[pin.Ref]
	if err != nil || layers == nil || layers[len(layers)-1].Pack == "" {
		return nil, err
	}
	last := layers[len(layers)-1]
	if holds, err := r.Holds(ctx, pin.Commit, last.Commit); !holds {
		return nil, err
	}
	for _, old := range last.Bases {
		holds := slices.Contains(bases, old)
		for i := 0; !holds && err == nil && i < len(bases); i++ {
			holds, err = r.Holds(ctx, bases[i], old)
		}
		if !holds {
			return nil, err
		}
	}
	return &last, nil
}

func layersByRef(pins []Pin) map[string][]Pin {
	layers := map[string][]Pin{}
	for _, pin := range pins {
		layers[pin.Ref] = append(layers[pin.Ref], pin)
	}
	return layers
}

func (r *Repository) savePack(ctx context.Context, commits, bases []string) (pack string, err error) {
	err = git.Pipe(func(w io.Writer) error { return r.Mirror.WritePack(ctx, commits, bases, w) }, func(from io.Reader) (err error) {
		pack, err = r.Keeper.SavePack(ctx, io.LimitReader(from, maxPackBytes))
		if err != nil {
			return err
		}
		if _, err := io.CopyN(io.Discard, from, 1); err == nil {
			return errPackTooLarge
		}
		return nil
	})
	if errors.Is(err, errPackTooLarge) {
		zerolog.Ctx(ctx).Warn().Strs("commits", commits).Msg("These commits are too large for the database, and are kept in this server's mirror alone")
		return "", nil
	}
	return pack, err
}

var errPackTooLarge = errors.New("the pack is too large")

// restorePins makes the mirror's own refs, which it has now, those of the pins, whichever server made them. It updates has.
func (r *Repository) restorePins(ctx context.Context, has map[string]string) error {
	pins, err := r.Pins.List(ctx)
	if err != nil {
		return err
	}
	want := maps.Clone(has)
	for ref := range want {
		want[ref] = ""
	}
	for _, layers := range layersByRef(pins) {
		if pin := layers[len(layers)-1]; has[pin.Ref] == pin.Commit {
			delete(want, pin.Ref)
		} else if restored, err := r.restore(ctx, layers); err != nil {
			return err
		} else if restored {
			want[pin.Ref] = pin.Commit
		}
	}
	maps.Copy(has, want)
	return r.Mirror.SetRefs(ctx, want)
}

// restore reports false if the commit is lost, as when its trunk was rewritten.
func (r *Repository) restore(ctx context.Context, layers []Pin) (bool, error) {
	pin, below := layers[len(layers)-1], layers[:len(layers)-1]
	there, err := r.Mirror.HasCommit(ctx, pin.Commit)
	// Files may have come for another ref, and then say nothing of the layers below.
	if there && !pin.onlyFiles() || err != nil || pin.Pack == "" {
		return there, err
	}
	for _, base := range pin.Bases {
		if has, err := r.Obtain(ctx, base, ""); !has {
			return false, err
		}
	}
	if len(below) > 0 {
		if has, err := r.restore(ctx, below); !has {
			return false, err
		}
	}
	if there {
		return true, nil
	}
	err = git.Pipe(func(w io.Writer) error { return r.Pins.CopyPack(ctx, pin.Pack, w) }, func(from io.Reader) error { return r.Mirror.ReadPack(ctx, from) })
	if err != nil {
		return false, err
	}
	return r.Mirror.HasCommit(ctx, pin.Commit)
}
