package repository

import (
	"bytes"
	"context"
	"io"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/git"
)

// shelf keeps the pins of one ref. A pack is its own name.
type shelf struct{ layers []Pin }

func (s *shelf) List(context.Context) ([]Pin, error) { return slices.Clone(s.layers), nil }

func (s *shelf) CopyPack(_ context.Context, pack string, to io.Writer) error {
	_, err := io.WriteString(to, pack)
	return err
}

func (s *shelf) SavePack(_ context.Context, pack io.Reader) (string, error) {
	data, err := io.ReadAll(pack)
	return string(data), err
}

func (s *shelf) SavePins(_ context.Context, pins []Pin) error {
	s.layers = append(s.layers[:pins[0].Layer], pins[0])
	return nil
}

func TestARefThatMovesForwardPacksOnlyWhatIsNew(t *testing.T) {
	const ref = ownRefs + "runs/1"
	ctx, pins := t.Context(), &shelf{}
	open := func() *Repository {
		mirror, err := git.OpenMirror(ctx, t.TempDir())
		require.NoError(t, err)
		t.Cleanup(func() { require.NoError(t, mirror.Close()) })
		return &Repository{Mirror: mirror, Pins: pins, Keeper: pins}
	}
	r := open()
	commit := func(file string, parents ...git.Commit) (c git.Commit) {
		for _, parent := range parents {
			c.Tree, c.Parents = parent.Tree, []string{parent.ID}
		}
		var err error
		c.Tree, err = r.Mirror.PutFile(ctx, c.Tree, file, []byte(file))
		require.NoError(t, err)
		c, err = r.Mirror.WriteCommit(ctx, c, git.Committer{Name: "writer"})
		require.NoError(t, err)
		return c
	}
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
		r.snapshot = &Snapshot{Default: "main", Heads: map[string]string{"main": step.trunk.ID}}
		require.NoError(t, r.PinRefs(ctx, map[string]string{ref: step.work.ID}))
		require.Len(t, pins.layers, step.layers, step.about)
		require.EqualValues(t, step.objects, pins.layers[step.layers-1].Pack[11], "the count in the pack's header, when "+step.about)

		var trunks bytes.Buffer
		other := open()
		require.NoError(t, r.Mirror.WritePack(ctx, []string{step.trunk.ID}, nil, &trunks))
		require.NoError(t, other.Mirror.ReadPack(ctx, &trunks))
		require.NoError(t, other.restorePins(ctx, map[string]string{}))
		require.NoError(t, other.Mirror.WritePack(ctx, []string{ref}, nil, io.Discard), "an object is missing, when "+step.about)
	}
}
