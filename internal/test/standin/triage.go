package standin

import (
	"net/http"
	"slices"
	"strings"
)

// members leaves out who has no account, or no role in the repository.
func (r *Repo) members(logins []string) (users []*User) {
	for _, login := range logins {
		if u := r.forge.users[login]; u != nil && r.roleOf(u) > Outsider {
			users = append(users, u)
		}
	}
	return users
}

// addLabels creates the labels that the repository lacks.
func (g github) addLabels(c *call) reply {
	var asked struct{ Labels []string }
	if !c.decode(&asked) {
		return githubBadJSON
	}
	for _, label := range asked.Labels {
		if len(label) > 50 {
			return githubInvalid("Label", "name", "name is too long (maximum is 50 characters)")
		}
		c.pull.setLabel(c.caller.user, label, labeled)
	}
	return ok(each(c.pull.Labels, g.label))
}

// addAssignees skips in silence those who cannot be assigned.
func (g github) addAssignees(c *call) reply {
	var asked struct{ Assignees []string }
	if !c.decode(&asked) {
		return githubBadJSON
	}
	for _, u := range c.repo.members(asked.Assignees) {
		c.pull.Assignees = adding(c.pull.Assignees, u.Login)
	}
	return created(with(g.issue(c.pull), object{"assignees": each(c.repo.members(c.pull.Assignees), g.user)}))
}

// requestReviewers knows no teams.
func (g github) requestReviewers(c *call) reply {
	var asked struct {
		Reviewers []string
		Teams     []string `json:"team_reviewers"`
	}
	switch {
	case !c.decode(&asked):
		return githubBadJSON
	case slices.Contains(asked.Reviewers, c.pull.Author.Login):
		return githubError(http.StatusUnprocessableEntity, "Review cannot be requested from pull request author.")
	case len(c.repo.members(asked.Reviewers)) < len(asked.Reviewers)+len(asked.Teams):
		return githubError(http.StatusUnprocessableEntity, "Reviews may only be requested from collaborators.")
	}
	for _, login := range asked.Reviewers {
		c.pull.Reviewers = adding(c.pull.Reviewers, login)
	}
	return created(with(g.pullRenderer()(c.pull), object{"requested_reviewers": each(c.repo.members(c.pull.Reviewers), g.user)}))
}

func (g gitlab) listUsers(c *call) reply {
	found := []object{}
	for login, u := range g.users {
		if strings.EqualFold(login, c.query("username")) {
			found = append(found, g.user(u))
		}
	}
	return ok(found)
}

// getUser is the only reply that tells a bot from a person.
func (g gitlab) getUser(c *call) reply {
	if u := g.userWithID(c.number("user")); u != nil {
		return ok(with(g.user(u), object{"bot": u.Bot}))
	}
	return gitlabError(http.StatusNotFound, "404 User Not Found")
}

// gitlabTriage is a part of the change to a merge request. A list of people replaces the old one, less those who cannot be in it.
type gitlabTriage struct {
	AddLabels string  `json:"add_labels"`
	Assignees []int64 `json:"assignee_ids"`
	Reviewers []int64 `json:"reviewer_ids"`
}

func (g gitlab) triage(c *call, asked gitlabTriage) {
	for label := range strings.FieldsFuncSeq(asked.AddLabels, func(r rune) bool { return r == ',' }) {
		c.pull.setLabel(c.caller.user, label, labeled)
	}
	for list, ids := range map[*[]string][]int64{&c.pull.Assignees: asked.Assignees, &c.pull.Reviewers: asked.Reviewers} {
		if ids != nil {
			*list = nil
		}
		for _, id := range ids {
			if u := g.userWithID(id); u != nil && c.repo.roleOf(u) > Outsider {
				*list = append(*list, u.Login)
			}
		}
	}
}
