package standin

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

// logStorePath stands for the file store to which GitHub sends whoever asks for a log.
const logStorePath = "/job-logs/"

func (g github) getJobLog(c *call) reply {
	if c.repo.jobLog(c.number("job")) == "" {
		return githubNotFound
	}
	c.header.Set("Location", g.URL+logStorePath+c.PathValue("job"))
	return reply{status: http.StatusFound}
}

func (f *Forge) serveStoredLog(w http.ResponseWriter, req *http.Request) {
	defer f.lock()()
	if req.Header.Get("Authorization") != "" {
		http.Error(w, "InvalidAuthenticationInfo", http.StatusUnauthorized)
		return
	}
	id, _ := strconv.ParseInt(strings.TrimPrefix(req.URL.Path, logStorePath), 10, 64)
	w.Header().Set("Content-Type", "text/plain")
	fmt.Fprint(w, "\ufeff")
	for _, r := range f.repos {
		for line := range strings.Lines(r.jobLog(id)) {
			fmt.Fprint(w, "2020-01-01T00:00:00.0000000Z ", line)
		}
	}
}

// threadNodes takes for a cursor the count of threads before it.
func (g github) threadNodes(p *pull) resolver {
	return func(args object) (any, *queryFailure) {
		start, _ := strconv.Atoi(fmt.Sprint(args["after"]))
		first, _ := args["first"].(int64)
		threads := p.published()
		start = min(max(start, 0), len(threads))
		end := min(start+min(max(int(first), 0), g.pageSize), len(threads))
		return object{
			"pageInfo": object{"hasNextPage": end < len(threads), "endCursor": strconv.Itoa(end)},
			"nodes": each(threads[start:end], func(t *thread) object {
				return object{"isResolved": t.resolved, "comments": object{"nodes": []object{{"fullDatabaseId": fmt.Sprint(t.id())}}}}
			}),
		}, nil
	}
}

func (g github) reviewComment(c *Comment) object {
	web, api := g.pullURLs(c.pull)
	t, links := c.thread, object{}
	fill(links, object{"href": api}, "self html pull_request")
	out := object{
		"id": c.ID, "node_id": c.nodeID(), "pull_request_review_id": c.review.id, "body": c.Body, "user": g.user(c.Author), "author_association": association,
		"path": t.path, "line": t.line, "original_line": t.line, "subject_type": "line", "side": "RIGHT", "diff_hunk": fmt.Sprintf("@@ -0,0 +1,%d @@", t.line), "commit_id": c.pull.Head, "original_commit_id": c.pull.Head,
		"url": fmt.Sprintf("%s/pulls/comments/%d", g.repoURL(c.pull.repo), c.ID), "html_url": fmt.Sprintf("%s#discussion_r%d", web, c.ID),
		"pull_request_url": api, "_links": links, "created_at": githubTime(c.created), "updated_at": githubTime(c.updated),
	}
	if t.first != 0 {
		fill(out, t.first, "start_line original_start_line")
	}
	if c.ID != t.id() {
		out["in_reply_to_id"] = t.id()
	}
	return out
}

func byID(a, b *Comment) int { return cmp.Compare(a.ID, b.ID) }

func (g github) listReviewComments(c *call) reply {
	shown := slicesx.Filter(c.pull.threadComments(), func(comment *Comment) bool { return !comment.isDraft() || comment.Author == c.caller.user })
	return ok(page(c, slices.SortedFunc(slices.Values(shown), byID), g.reviewComment))
}

func (g github) createReply(c *call) reply {
	t := c.pull.thread(c.number("thread"))
	if t == nil {
		return githubError(http.StatusNotFound, "Parent comment not found")
	}
	return g.withBody(c, func(body string) reply { return created(g.reviewComment(c.pull.reply(c.caller.user, t, body))) })
}
