package watch

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/agentharness/agent-harness/internal/forge"
)

// talk builds Reviews as a forge lists them. Without tags, it says nothing of what belongs to which review, as on GitLab.
type talk struct {
	Reviews
	tags bool
	id   int64
	now  time.Time
}

func (k *talk) say(by forge.User, thread, body string, review int64) forge.Comment {
	k.id++
	c := forge.Comment{ID: k.id, Author: by, Body: body, Thread: thread, CreatedAt: k.now}
	if k.tags {
		c.Review = review
	}
	if thread == "" && !k.tags {
		k.Notes = append(k.Notes, c)
	} else {
		k.ReviewComments = append(k.ReviewComments, c)
	}
	return c
}

// review opens a thread for each line, which is named after it.
func (k *talk) review(by forge.User, state forge.Review, summary string, lines ...string) {
	k.id, k.now = k.id+1, k.now.Add(time.Minute)
	id := k.id
	for _, line := range lines {
		k.Open = append(k.Open, forge.Thread{ID: line, Comments: []forge.Comment{k.say(by, line, line, id)}})
	}
	if summary != "" {
		k.say(by, "", summary, id)
	}
	if k.tags || state != forge.Unreviewed {
		k.Verdicts = append(k.Verdicts, forge.PullReview{ID: id, Author: by, State: state, SubmittedAt: k.now})
	}
}

func (k *talk) reply(by forge.User, body string) {
	k.review(by, forge.Unreviewed, "")
	k.Open[0].Comments = append(k.Open[0].Comments, k.say(by, k.Open[0].ID, body, k.id))
}

func TestWhichReviewsCallForARepair(t *testing.T) {
	self, stranger, listed := forge.User{ID: 9, Login: "bot"}, forge.User{ID: 3, Login: "stranger"}, forge.User{ID: 4, Login: "linter", Bot: true}
	const changes, comments = forge.ChangesRequested, forge.Unreviewed
	type asked struct {
		summary string
		threads []string
	}
	for name, c := range map[string]struct {
		happen func(*talk)
		want   []asked
		acts   int
	}{
		"changes, on lines":       {func(k *talk) { k.review(reviewer, changes, "", "a", "b") }, []asked{{"", []string{"a", "b"}}}, 3},
		"changes, in the summary": {func(k *talk) { k.review(reviewer, changes, "Split it.<!-- hidden -->") }, []asked{{"Split it.", nil}}, -1},
		"threads with no verdict": {func(k *talk) { k.review(reviewer, comments, "", "a", "b") }, []asked{{"", []string{"a", "b"}}}, 2},
		"a listed bot's":          {func(k *talk) { k.review(listed, comments, "", "a") }, []asked{{"", []string{"a"}}}, 0},
		"a stranger's":            {func(k *talk) { k.review(stranger, changes, "Do it.", "a") }, nil, 0},
		"a mere summary":          {func(k *talk) { k.review(reviewer, comments, "Nice.") }, nil, -1},
		"an approval with nits":   {func(k *talk) { k.review(reviewer, forge.Approved, "", "a") }, nil, 2},
		"an approval since":       {func(k *talk) { k.review(reviewer, changes, "", "a"); k.review(reviewer, forge.Approved, "") }, nil, 3},
		"a thread since":          {func(k *talk) { k.review(reviewer, forge.Approved, ""); k.review(reviewer, comments, "", "a") }, []asked{{"", []string{"a"}}}, 2},
		"a dismissed one":         {func(k *talk) { k.review(reviewer, changes, "", "a"); k.Verdicts[0].Dismissed = true }, nil, 2},
		"a command on a line":     {func(k *talk) { k.review(reviewer, changes, "", "a", "/harness do this") }, nil, 3},
		"a mention in a summary":  {func(k *talk) { k.review(reviewer, changes, "@bot do this", "a") }, nil, -1},
		"resolved threads":        {func(k *talk) { k.review(reviewer, changes, "", "a"); k.Open = nil }, nil, 2},
		"an answered thread":      {func(k *talk) { k.review(reviewer, changes, "", "a"); k.reply(self, "<!-- harness:answer-2-x -->Done.") }, nil, 2},
		"a writer's reply":        {func(k *talk) { k.review(stranger, comments, "", "a"); k.reply(reviewer, "Thanks.") }, nil, 1},
	} {
		for _, tags := range []bool{true, false} {
			k := &talk{Reviews: Reviews{Self: self, Roles: map[int64]Role{reviewer.ID: Writer, self.ID: Writer, listed.ID: ListedBot}, AgentCommands: []string{"do"}}, tags: tags, now: noon}
			c.happen(k)
			feedback := k.Feedback(nil)
			var got []asked
			var handled []string
			for _, request := range feedback.Requests {
				got, handled = append(got, asked{request.Summary, request.Threads}), append(handled, request.Keys...)
			}
			assert.Equal(t, c.want, got, "%s, tags %v", name, tags)
			assert.Empty(t, k.Feedback(handled).Requests, "%s is dealt with once", name)
			if c.acts >= 0 { // a summary counts only where it is part of the review
				assert.Equal(t, c.acts, feedback.Activity, "the acts of %s, tags %v", name, tags)
			}
		}
	}
}
