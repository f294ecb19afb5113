package mission

import (
	"slices"
	"time"

	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

// Gate is what people have been shown of one spec's plans, and which they have
// approved. It is kept outside the repository, where no agent can write.
type Gate struct {
	// Shown has the last plan of each conversation, the newest last.
	Shown []Showing `json:"shown,omitempty"`
	// Approved holds digests.
	Approved []string `json:"approved,omitempty"`
}

// Showing says when a plan was first shown on a pull request, or with 0 in a terminal.
type Showing struct {
	Pull   int       `json:"pull"`
	Digest string    `json:"digest"`
	At     time.Time `json:"at"`
}

// Show records that a plan was shown. The one that it replaces loses its
// approval, unless another conversation still has that. It is safe to repeat.
func (g *Gate) Show(pull int, digest string, at time.Time) {
	if i := g.on(pull); i >= 0 {
		if g.Shown[i].Digest == digest {
			return
		}
		g.Shown = slices.Delete(g.Shown, i, i+1)
	}
	g.Shown = append(g.Shown, Showing{pull, digest, at})
	g.Approved = slices.DeleteFunc(g.Approved, func(approved string) bool {
		return !slices.ContainsFunc(g.Shown, func(s Showing) bool { return s.Digest == approved })
	})
}

func (g *Gate) on(pull int) int {
	return slices.IndexFunc(g.Shown, func(s Showing) bool { return s.Pull == pull })
}

// WasShown reports whether this is the plan that someone who wrote on a pull request
// at a time had before them. If none was ever shown, they mean the file, which they wrote.
func (g *Gate) WasShown(pull int, digest string, written time.Time) bool {
	if len(g.Shown) == 0 {
		return true
	}
	last := g.Shown[len(g.Shown)-1]
	if i := g.on(pull); i >= 0 {
		last = g.Shown[i]
	}
	return last.Digest == digest && !last.At.After(written)
}

// Approve records an approval. A later change to the plan must be shown first.
func (g *Gate) Approve(pull int, digest string, at time.Time) {
	g.Show(pull, digest, at)
	g.Approved = slicesx.AppendNew(g.Approved, digest)
}

// ApprovedDigest returns the digest of a mission's plan if that may be carried out, or else nothing.
func (g *Gate) ApprovedDigest(m *Mission) string {
	if digest := m.Digest(); m.Status != Planning && slices.Contains(g.Approved, digest) {
		return digest
	}
	return ""
}
