package standin

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

func (g github) listPulls(c *call) reply {
	state, base, head := cmp.Or(c.query("state"), "open"), c.query("base"), c.query("head")
	pulls := slicesx.Filter(c.repo.pulls, func(p *pull) bool {
		// Without an owner, head is ignored.
		return (state == "all" || state == githubState(p)) && (base == "" || base == p.Base) &&
			(!strings.Contains(head, ":") || head == path.Dir(p.source.name)+":"+p.Branch)
	})
	direction := "desc"
	if c.query("sort") == "updated" {
		slices.SortStableFunc(pulls, byUpdate)
		direction = "asc"
	}
	if cmp.Or(c.query("direction"), direction) == "desc" {
		slices.Reverse(pulls)
	}
	return ok(page(c, pulls, g.pullRenderer()))
}

func (g github) getPull(c *call) reply { return ok(g.wholePull(c.pull)) }

// maxBodyRunes is GitHub's limit on comments and descriptions.
const maxBodyRunes = 65536

var githubLongBody = githubInvalid("Issue", "body", "body is too long (maximum is 65536 characters)")

func (g github) createPull(c *call) reply {
	var asked struct {
		Head, Base, Title, Body string
		Draft                   bool
	}
	switch {
	case !c.decode(&asked):
		return githubBadJSON
	case asked.Title == "" || utf8.RuneCountInString(asked.Title) > 256:
		return githubInvalid("Issue", "title", "title is missing or too long (maximum is 256 characters)")
	case utf8.RuneCountInString(asked.Body) > maxBodyRunes:
		return githubLongBody
	}
	p, err := c.repo.open(c.caller.user, NewPull{Branch: asked.Head, Base: asked.Base, Title: asked.Title, Body: asked.Body, Draft: asked.Draft})
	switch {
	case errors.Is(err, errDuplicate):
		return githubInvalid("PullRequest", "base", fmt.Sprintf("A pull request already exists for %s:%s.", path.Dir(c.repo.name), asked.Head))
	case errors.Is(err, errNoCommits):
		return githubInvalid("PullRequest", "base", fmt.Sprintf("No commits between %s and %s", asked.Base, asked.Head))
	case errors.Is(err, errNoBase):
		return githubInvalid("PullRequest", "base", "base is invalid")
	case err != nil:
		return githubInvalid("PullRequest", "head", "head is invalid")
	}
	return created(g.wholePull(p))
}

func (g github) updatePull(c *call) reply {
	asked := struct{ Title, Body, Base, State string }{Title: c.pull.Title, Body: c.pull.Body}
	if !c.decode(&asked) {
		return githubBadJSON
	}
	if utf8.RuneCountInString(asked.Body) > maxBodyRunes {
		return githubLongBody
	}
	p, by := c.pull, c.caller.user
	if asked.Base != "" {
		if err := p.retarget(by, asked.Base); err != nil {
			return githubInvalid("PullRequest", "base", githubErrorText(err, p, asked.Base, "Proposed base branch '"+asked.Base+"' was not found"))
		}
	}
	switch {
	case asked.State == "open":
		if err := p.reopen(by); err != nil {
			return githubInvalid("PullRequest", "state", "state cannot be changed. "+githubErrorText(err, p, p.Base, "The "+p.Base+" branch has been deleted."))
		}
	case asked.State == "closed" && p.State == forge.Open:
		p.close(by)
	}
	p.describe(by, asked.Title, asked.Body)
	return ok(g.wholePull(p))
}

func githubErrorText(err error, p *pull, base, noBase string) string {
	for cause, words := range map[error]string{
		errNoBase:    noBase,
		errNotOpen:   "Cannot change the base branch of a closed pull request.",
		errStacked:   "Cannot change the base branch because the pull request is part of a stack.",
		errNoCommits: fmt.Sprintf("There are no new commits between base branch '%s' and head branch '%s'", base, p.Branch),
		errDuplicate: fmt.Sprintf("A pull request already exists for base branch '%s' and head branch '%s'", base, p.Branch),
		errMerged:    "The pull request cannot be reopened.",
		errNoBranch:  "The " + p.Branch + " branch has been deleted.",
		errRewritten: "The " + p.Branch + " branch was force-pushed or recreated.",
	} {
		if errors.Is(err, cause) {
			return words
		}
	}
	return err.Error()
}

var githubVerdicts = map[forge.Review]string{forge.Approved: "APPROVED", forge.ChangesRequested: "CHANGES_REQUESTED", forge.Unreviewed: "COMMENTED"}

func (g github) review(review Review) object {
	summary := review.summary
	web, api := g.pullURLs(summary.pull)
	out := object{
		"id": review.id, "node_id": summary.nodeID(), "user": g.user(review.By), "body": summary.Body, "state": "PENDING",
		"commit_id": review.commit, "html_url": web, "pull_request_url": api, "author_association": association,
		"_links": object{"html": object{"href": web}, "pull_request": object{"href": api}},
	}
	if !review.pending {
		out["state"], out["submitted_at"] = githubVerdicts[review.Verdict], githubTime(summary.created)
	}
	return out
}

func (g github) listReviews(c *call) reply {
	return ok(page(c, slicesx.Filter(c.pull.allReviews(), func(review Review) bool { return !review.pending || review.By == c.caller.user }), g.review))
}

// listIssues has only the open ones, pull requests among them, with the last changed first.
func (g github) listIssues(c *call) reply {
	return ok(page(c, openByUpdate(slices.Concat(c.repo.issues, c.repo.pulls)), g.issue))
}

func (g github) listEvents(c *call) reply {
	return ok(page(c, c.pull.timeline, func(e timelineEvent) object {
		out := object{
			"id": e.id, "node_id": nodeID(e.id), "url": fmt.Sprintf("%s/issues/events/%d", g.repoURL(c.repo), e.id),
			"event": e.name, "actor": g.user(e.by), "created_at": githubTime(e.at),
			"commit_id": nil, "commit_url": nil, "performed_via_github_app": nil,
		}
		if e.label != "" {
			out["label"] = object{"name": e.label, "color": "ededed"}
		}
		if e.assignee != nil {
			out["actor"], out["assignee"], out["assigner"] = g.user(e.assignee), g.user(e.assignee), g.user(e.by)
		}
		return out
	}))
}

func (g github) listComments(c *call) reply {
	comments := slicesx.Filter(c.repo.comments, func(comment *Comment) bool { return c.pull == nil || c.pull == comment.pull })
	// Only the whole repository's list can be sorted.
	if c.pull == nil && c.query("sort") != "" && c.query("direction") == "desc" {
		slices.Reverse(comments)
	}
	return ok(page(c, comments, g.issueComment))
}

// withBody reads the text of a comment for save.
func (g github) withBody(c *call, save func(body string) reply) reply {
	var asked struct{ Body string }
	switch {
	case !c.decode(&asked):
		return githubBadJSON
	case strings.TrimSpace(asked.Body) == "":
		return githubInvalid("IssueComment", "body", "Body cannot be blank")
	case utf8.RuneCountInString(asked.Body) > maxBodyRunes:
		return githubInvalid("IssueComment", "body", "Body is too long (maximum is 65536 characters)")
	}
	return save(asked.Body)
}

func (g github) createComment(c *call) reply {
	return g.withBody(c, func(body string) reply { return created(g.issueComment(c.pull.comment(c.caller.user, body))) })
}

func (g github) updateComment(c *call) reply {
	if c.comment.Author != c.caller.user && c.repo.roleOf(c.caller.user) < Writer {
		return githubNotFound
	}
	return g.withBody(c, func(body string) reply {
		c.comment.edit(c.caller.user, body)
		if c.comment.thread != nil {
			return ok(g.reviewComment(c.comment))
		}
		return ok(g.issueComment(c.comment))
	})
}

func (g github) createReaction(c *call) reply {
	var asked struct{ Content string }
	if !c.decode(&asked) {
		return githubBadJSON
	}
	reaction, isNew := g.react(c.reactions(), c.caller.user, asked.Content)
	body := object{"id": reaction.id, "node_id": nodeID(reaction.id), "user": g.user(reaction.By), "content": reaction.Name, "created_at": epoch}
	if isNew {
		return created(body)
	}
	return ok(body)
}
