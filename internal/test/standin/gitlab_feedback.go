package standin

import (
	"fmt"
	"net/http"
	"strconv"
)

func (g gitlab) listDiscussions(c *call) reply {
	discussion := func(notes ...*Comment) object {
		return object{"id": fmt.Sprintf("%040x", notes[0].ID), "individual_note": notes[0].thread == nil, "notes": each(notes, g.note)}
	}
	all := each(c.repo.commentsOn(c.pull), func(note *Comment) object { return discussion(note) })
	for _, t := range c.pull.published() {
		all = append(all, discussion(t.comments...))
	}
	return ok(page(c, all, func(d object) object { return d }))
}

func (g gitlab) createReply(c *call) reply {
	var asked struct{ Body string }
	id, _ := strconv.ParseInt(c.PathValue("thread"), 16, 64)
	t := c.pull.thread(id)
	switch {
	case t == nil:
		return gitlabError(http.StatusNotFound, "404 Discussion Not Found")
	case !c.decode(&asked):
		return gitlabBadJSON
	}
	return created(g.note(c.pull.reply(c.caller.user, t, g.obey(c.pull, c.caller.user, asked.Body))))
}
