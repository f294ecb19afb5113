package rest

import (
	"slices"
	"time"

	"github.com/agentharness/agent-harness/internal/forge"
)

// oneGesture is how close together a person's label and assignment are one hand-over.
const oneGesture = 15 * time.Second

// Standing is what an issue shows now.
type Standing struct{ Labelled, Assigned bool }

// StandingOf looks for the label, and for the bot among the assignees.
func StandingOf(labels []string, assignees []forge.User, self forge.User) Standing {
	return Standing{
		Labelled: slices.ContainsFunc(labels, forge.IsHandOverLabel),
		Assigned: slices.ContainsFunc(assignees, func(u forge.User) bool { return u.ID == self.ID }),
	}
}

// HandedOver reports whether either is so.
func (s Standing) HandedOver() bool { return s.Labelled || s.Assigned }

// HandOvers picks the last of each way from all that an issue has had, if that stands.
// A person who shares the bot's account, and assigns that, means to do the work.
func (s Standing) HandOvers(all []forge.Comment, self forge.User) (standing []forge.Comment) {
	all = slices.DeleteFunc(all, func(c forge.Comment) bool { return c.HandOver == forge.ByAssignment && c.Author.ID == self.ID })
	wanted := map[forge.HandOver]bool{forge.ByLabel: s.Labelled, forge.ByAssignment: s.Assigned}
	for i, c := range slices.Backward(ByTime(all)) {
		repeats := slices.ContainsFunc(all[:i], func(first forge.Comment) bool {
			return first.HandOver != c.HandOver && first.Author == c.Author && c.CreatedAt.Sub(first.CreatedAt) < oneGesture
		})
		if wanted[c.HandOver] && !repeats {
			standing = slices.Insert(standing, 0, c)
		}
		wanted[c.HandOver] = false
	}
	return standing
}
