package rest

import (
	"slices"
	"time"

	"github.com/agentharness/agent-harness/internal/forge"
)

// oneGesture is how close together a person's label and assignment are one hand-over.
const oneGesture = 15 * time.Second

// HandOverState is whether an issue has the label, and the bot for an assignee.
type HandOverState struct{ Labelled, Assigned bool }

// HandOverStateOf looks for the label, and for the bot among the assignees.
func HandOverStateOf(labels []string, assignees []forge.User, self forge.User) HandOverState {
	return HandOverState{
		Labelled: slices.ContainsFunc(labels, forge.IsHandOverLabel),
		Assigned: slices.ContainsFunc(assignees, func(u forge.User) bool { return u.ID == self.ID }),
	}
}

// HandedOver reports whether it has either.
func (s HandOverState) HandedOver() bool { return s.Labelled || s.Assigned }

// HandOvers picks the last labelling and the last assignment from all that an issue has had, if they are still in force.
// A person who shares the bot's account, and assigns that, means to do the work.
func (s HandOverState) HandOvers(all []forge.Comment, self forge.User) (current []forge.Comment) {
	all = slices.DeleteFunc(all, func(c forge.Comment) bool { return c.HandOver == forge.ByAssignment && c.Author.ID == self.ID })
	wanted := map[forge.HandOver]bool{forge.ByLabel: s.Labelled, forge.ByAssignment: s.Assigned}
	for i, c := range slices.Backward(ByTime(all)) {
		repeats := slices.ContainsFunc(all[:i], func(first forge.Comment) bool {
			return first.HandOver != c.HandOver && first.Author == c.Author && c.CreatedAt.Sub(first.CreatedAt) < oneGesture
		})
		if wanted[c.HandOver] && !repeats {
			current = slices.Insert(current, 0, c)
		}
		wanted[c.HandOver] = false
	}
	return current
}
