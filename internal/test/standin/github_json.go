package standin

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"path"
	"strings"

	"github.com/agentharness/agent-harness/internal/forge"
)

const (
	// epoch stands for the times that the model does not keep.
	epoch = "2020-01-01T00:00:00Z"
	// association is the same for everyone, as it says nothing of anyone's access.
	association = "CONTRIBUTOR"
)

func nodeID(id int64) string { return fmt.Sprintf("N_%d", id) }

func with(base, more object) object {
	maps.Copy(base, more)
	return base
}

// fill gives one value to each of the fields, which are parted by spaces.
func fill(into object, value any, fields string) {
	for field := range strings.FieldsSeq(fields) {
		into[field] = value
	}
}

// link adds a field NAME_url for each name.
func link(into object, root, names string) {
	for name := range strings.FieldsSeq(names) {
		into[name+"_url"] = root + "/" + name
	}
}

func (g github) account(id int64, login, kind string) object {
	api := g.APIURL + "/users/" + url.PathEscape(login)
	account := object{
		"id": id, "node_id": nodeID(id), "login": login, "type": kind, "site_admin": false, "gravatar_id": "",
		"url": api, "html_url": g.URL + "/" + url.PathEscape(login),
	}
	link(account, api, "avatar events followers following gists organizations received_events repos starred subscriptions")
	return account
}

func (g github) user(u *User) object {
	if u.Bot {
		return g.account(u.ID, u.Login, "Bot")
	}
	return g.account(u.ID, u.Login, "User")
}

func (g github) owner(login string) object {
	if u := g.users[login]; u != nil {
		return g.user(u)
	}
	return g.account(1, login, "Organization")
}

func (g github) profile(u *User) object {
	profile := with(g.user(u), object{"user_view_type": "public"})
	fill(profile, nil, "bio blog company email hireable location name")
	fill(profile, 0, "followers following public_gists public_repos")
	fill(profile, epoch, "created_at updated_at")
	return profile
}

func (g github) repoURL(r *Repo) string { return g.APIURL + "/repos/" + r.name }

func (g github) repository(r *Repo) object {
	repo := object{
		"id": r.ID, "node_id": nodeID(r.ID), "name": path.Base(r.name), "full_name": r.name, "owner": g.owner(path.Dir(r.name)),
		"fork": r.parent != nil, "archived": r.rules.Archived, "default_branch": DefaultBranch, "url": g.repoURL(r),
		"visibility": r.visibleTo(), "private": r.visibleTo() != Public,
	}
	fill(repo, r.webURL(), "html_url svn_url")
	fill(repo, r.webURL()+".git", "clone_url git_url ssh_url")
	fill(repo, githubTime(r.created), "created_at updated_at pushed_at")
	fill(repo, nil, "description homepage language license mirror_url")
	fill(repo, false, "disabled has_discussions has_downloads has_issues has_pages has_projects has_wiki")
	fill(repo, 0, "forks forks_count open_issues open_issues_count size stargazers_count watchers watchers_count")
	link(repo, g.repoURL(r), `archive assignees blobs branches collaborators comments commits compare contents contributors
		deployments downloads events forks git_commits git_refs git_tags hooks issue_comment issue_events issues keys labels
		languages merges milestones notifications pulls releases stargazers statuses subscribers subscription tags teams trees`)
	return repo
}

func githubState(p *pull) string {
	if p.State == forge.Open {
		return "open"
	}
	return "closed"
}

func (g github) pullURLs(p *pull) (web, api string) {
	return fmt.Sprintf("%s/pull/%d", p.repo.webURL(), p.Number), fmt.Sprintf("%s/pulls/%d", g.repoURL(p.repo), p.Number)
}

func (g github) issueURL(p *pull) string {
	return fmt.Sprintf("%s/issues/%d", g.repoURL(p.repo), p.Number)
}

// pullRenderer renders pull requests as lists show them. Most of each is its
// repository, twice, so that is encoded once for all.
func (g github) pullRenderer() func(*pull) object {
	repos := map[*Repo]json.RawMessage{}
	end := func(r *Repo, branch, sha string) object {
		if repos[r] == nil {
			repos[r] = encode(g.repository(r))
		}
		owner := path.Dir(r.name)
		return object{"label": owner + ":" + branch, "ref": branch, "sha": sha, "repo": repos[r], "user": g.owner(owner)}
	}
	return func(p *pull) object {
		web, api := g.pullURLs(p)
		links := object{}
		fill(links, object{"href": api}, "self html issue comments commits statuses review_comment review_comments")
		out := object{
			"id": p.id, "node_id": nodeID(p.id), "number": p.Number, "title": p.Title, "body": nullable(p.Body),
			"user": g.user(p.Author), "author_association": association, "state": githubState(p), "draft": p.Draft, "locked": false,
			"labels": each(p.Labels, g.label), "url": api, "html_url": web, "issue_url": g.issueURL(p), "_links": links,
			"base": end(p.repo, p.Base, cmp.Or(p.repo.branches[p.Base], noCommit)), "head": end(p.source, p.Branch, p.Head),
			"created_at": githubTime(p.created), "updated_at": githubTime(p.updated), "closed_at": githubTime(p.ended),
			// Before the merge this names a trial, which no client should trust.
			"merge_commit_sha": cmp.Or(p.Landed, strings.Repeat("7", len(noCommit))),
		}
		fill(out, nil, "assignee milestone auto_merge merged_at stack")
		link(out, api, "comments commits diff patch review_comment review_comments statuses")
		if p.State == forge.Merged {
			out["merged_at"] = out["closed_at"]
		}
		if p.stack != nil {
			trunk := p.stack[0].Base
			out["stack"] = object{"id": p.stack[0].id, "size": len(p.stack), "base": object{"ref": trunk, "sha": p.repo.branches[trunk]}}
		}
		return out
	}
}

func (g github) wholePull(p *pull) object {
	out := with(g.pullRenderer()(p), object{"merged": p.State == forge.Merged, "mergeable_state": "unknown", "maintainer_can_modify": false})
	fill(out, 0, "additions deletions changed_files comments commits review_comments")
	fill(out, nil, "mergeable merged_by")
	if p.mergedBy != nil {
		out["merged_by"] = g.user(p.mergedBy)
	}
	return out
}

func (g github) label(name string) object {
	return object{
		"id": 1, "node_id": nodeID(1), "name": name, "url": g.APIURL + "/labels/" + url.PathEscape(name),
		"description": "", "color": "ededed", "default": false, "archived_at": nil, "archived_by": nil,
	}
}

func (g github) pageURL(p *pull) string {
	if p.isIssue {
		return fmt.Sprintf("%s/issues/%d", p.repo.webURL(), p.Number)
	}
	web, _ := g.pullURLs(p)
	return web
}

// issue renders a pull request too, since GitHub takes each for an issue.
func (g github) issue(p *pull) object {
	out := object{
		"id": p.id, "node_id": nodeID(p.id), "number": p.Number, "title": p.Title, "body": nullable(p.Body), "state": githubState(p),
		"user": g.user(p.Author), "labels": each(p.Labels, g.label), "locked": false, "comments": len(p.repo.commentsOn(p)),
		"url": g.issueURL(p), "html_url": g.pageURL(p), "repository_url": g.repoURL(p.repo), "author_association": association,
		"created_at": githubTime(p.created), "updated_at": githubTime(p.updated), "closed_at": githubTime(p.ended),
	}
	fill(out, nil, "assignee milestone")
	out["assignees"] = each(p.assigned, g.user)
	link(out, g.issueURL(p), "comments events labels")
	if !p.isIssue {
		web, api := g.pullURLs(p)
		out["pull_request"] = object{"url": api, "html_url": web, "diff_url": web + ".diff", "patch_url": web + ".patch"}
	}
	return out
}

func (g github) issueComment(c *Comment) object {
	web := g.pageURL(c.pull)
	return object{
		"id": c.ID, "node_id": nodeID(c.ID), "body": c.Body, "user": g.user(c.Author), "author_association": association,
		"url": fmt.Sprintf("%s/issues/comments/%d", g.repoURL(c.pull.repo), c.ID), "issue_url": g.issueURL(c.pull),
		"html_url":   fmt.Sprintf("%s#issuecomment-%d", web, c.ID),
		"created_at": githubTime(c.created), "updated_at": githubTime(c.updated),
	}
}
