package repository

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/git"
)

// shelf keeps pins, and never throws a pack away. A pack is its own name.
type shelf struct {
	layers []Pin
	bytes  int
}

func (s *shelf) List(context.Context) ([]Pin, error) { return slices.Clone(s.layers), nil }

func (s *shelf) CopyPack(_ context.Context, pack string, to io.Writer) error {
	_, err := io.WriteString(to, pack)
	return err
}

func (s *shelf) SavePack(_ context.Context, pack io.Reader) (string, error) {
	data, err := io.ReadAll(pack)
	s.bytes += len(data)
	return string(data), err
}

func (s *shelf) SavePins(_ context.Context, pins []Pin) error {
	for _, pin := range pins {
		s.layers = slices.DeleteFunc(s.layers, func(old Pin) bool { return old.Ref == pin.Ref && old.Layer >= pin.Layer })
		if pin.Commit != "" {
			s.layers = append(s.layers, pin)
		}
	}
	return nil
}

// server has a mirror of its own, and shares its pins.
type server struct {
	*Repository
	t *testing.T
}

func (s *shelf) server(t *testing.T) server {
	mirror, err := git.OpenMirror(t.Context(), t.TempDir())
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, mirror.Close()) })
	return server{&Repository{Mirror: mirror, Pins: s, Keeper: s}, t}
}

func (s server) commit(file string, data []byte, parents ...git.Commit) (c git.Commit) {
	for _, parent := range parents {
		c.Tree, c.Parents = parent.Tree, []string{parent.ID}
	}
	var err error
	c.Tree, err = s.Mirror.PutFile(s.t.Context(), c.Tree, file, data)
	require.NoError(s.t, err)
	c, err = s.Mirror.WriteCommit(s.t.Context(), c, git.Committer{Name: "writer"})
	require.NoError(s.t, err)
	return c
}

// takeOver gives s only the trunk of another server, restores the pins, and checks that ref lacks no object.
func (s server) takeOver(from server, trunk git.Commit, ref string) {
	ctx := s.t.Context()
	var trunks bytes.Buffer
	require.NoError(s.t, from.Mirror.WritePack(ctx, []string{trunk.ID}, nil, &trunks))
	require.NoError(s.t, s.Mirror.ReadPack(ctx, &trunks))
	require.NoError(s.t, s.restorePins(ctx, map[string]string{}))
	require.NoError(s.t, s.Mirror.WritePack(ctx, []string{ref}, nil, io.Discard), "an object is missing")
}

func (s server) pin(trunk git.Commit, refs map[string]string) {
	s.snapshot = &Snapshot{Default: "main", Heads: map[string]string{"main": trunk.ID}}
	require.NoError(s.t, s.PinRefs(s.t.Context(), refs))
}

func TestARefThatMovesForwardPacksOnlyWhatIsNew(t *testing.T) {
	const ref = ownRefs + "runs/1"
	pins := &shelf{}
	r := pins.server(t)
	commit := func(file string, parents ...git.Commit) git.Commit { return r.commit(file, []byte(file), parents...) }
	root := commit("root")
	trunk := commit("trunk", root)
	first := commit("first", trunk)
	second := commit("second", first)
	third := commit("third", second)
	amended := commit("amended", second)
	for _, step := range []struct {
		about           string
		trunk, work     git.Commit
		layers, objects int
	}{
		{"it begins", trunk, first, 1, 3},
		{"it moves on", trunk, second, 2, 3},
		{"so does the trunk", commit("later", trunk), third, 3, 3},
		{"the work is rewritten", trunk, amended, 1, 9},
		{"the trunk is rewritten", root, commit("last", amended), 1, 15},
	} {
		r.pin(step.trunk, map[string]string{ref: step.work.ID})
		require.Len(t, pins.layers, step.layers, step.about)
		require.EqualValues(t, step.objects, pins.layers[step.layers-1].Pack[11], "the count in the pack's header, when "+step.about)

		pins.server(t).takeOver(r, step.trunk, ref)
	}
}

// noise does not compress.
func noise(seed, size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(seed)}).Read(data) // it never fails
	return data
}

func TestRestacksStoreEachFileOnce(t *testing.T) {
	const size = 2 * sharedFrom
	for name, files := range map[string]int{"one large file": 1, "many small ones": 16} {
		t.Run(name, func(t *testing.T) {
			pins := &shelf{}
			first, second := pins.server(t), pins.server(t)
			trunk := first.commit("root", nil)
			last := ""
			// Servers take turns, and the author adds as much again halfway.
			for round, r := range []server{first, second, first, second} {
				trunk = r.commit(fmt.Sprint("merged", round), nil, trunk)
				work := trunk
				for i := range files * (1 + round/2) {
					work = r.commit(fmt.Sprint("file", i), noise(i, size/files), work)
				}
				ref := ownRefs + "undo/" + work.ID
				r.pin(trunk, map[string]string{ref: work.ID})
				r.pin(trunk, map[string]string{cmp.Or(last, ownRefs+"none"): ""})
				last = ref

				require.InDelta(t, size*(1+round/2), pins.bytes, size/4, "after restack %d", round)
				for _, other := range []server{first, second, pins.server(t)} {
					other.takeOver(r, trunk, ref)
				}
			}
		})
	}
}

func TestFilesThatAServerHasDoNotHideTheLayersBelowThem(t *testing.T) {
	const run, undo = ownRefs + "runs/1", ownRefs + "undo/1"
	pins := &shelf{}
	r, other := pins.server(t), pins.server(t)
	trunk := r.commit("root", nil)
	r.pin(trunk, map[string]string{undo: r.commit("large", noise(0, 2*sharedFrom), trunk).ID})
	other.takeOver(r, trunk, undo)

	begun := r.commit("small", []byte("small"), trunk)
	r.pin(trunk, map[string]string{run: begun.ID})
	r.pin(trunk, map[string]string{run: r.commit("copy", noise(0, 2*sharedFrom), begun).ID})
	require.Less(t, pins.bytes, 3*sharedFrom)
	other.takeOver(r, trunk, run)
}
