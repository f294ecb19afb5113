package serving

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/test/standin"
	"github.com/agentharness/agent-harness/internal/test/story"
)

// These stories are about deliveries that the forge does not bear out.

// deliver sends a comment's delivery with a good signature, after replacing each old text by a new one.
func deliver(s *story.Story, d standin.Delivery, oldNew ...string) {
	s.T.Helper()
	for i := 0; i < len(oldNew); i += 2 {
		require.Contains(s.T, string(d.Body), oldNew[i])
	}
	body := strings.NewReplacer(oldNew...).Replace(string(d.Body))
	if s.Is(standin.GitHub) {
		d.Header = story.Signed(d.Event, s.Forge.WebhookSecret, []byte(body))
	}
	require.Equal(s.T, 2, s.Request("POST", "/webhooks/"+string(s.Forge.Kind()), d.Header, strings.NewReader(body))/100)
	s.Settle()
}

func carriedOut(s *story.Story) int { return strings.Count(s.Log.String(), "Carrying out a command") }

func TestOnlyWhatTheForgeConfirmsIsCarriedOut(t *testing.T) {
	story.OnEachForge(t, func(s *story.Story) {
		const help = "/harness help"
		s.Grow("A", "main")
		s.Grow("B", "main")
		var id int64
		says := func(author *standin.User, text string) standin.Delivery {
			return held(s, func() { id = s.CommentAs(author, "A", text) })[0]
		}
		ignored := func(what string, d standin.Delivery, oldNew ...string) {
			before := carriedOut(s)
			deliver(s, d, oldNew...)
			assert.Equal(s.T, before, carriedOut(s), what)
		}

		ignored("other words", says(s.Writer, "Looks good"), "Looks good", help)
		stranger := s.Forge.AddUser("stranger", standin.Outsider)
		ignored("another author", says(stranger, help), "stranger", "writer", fmt.Sprint(`id":`, stranger.ID), fmt.Sprint(`id":`, s.Writer.ID))

		d := says(s.Writer, help)
		s.Must(s.Repo.DeleteComment(id))
		ignored("deleted", d)

		d = says(s.Writer, help)
		s.Must(s.Repo.EditComment(s.Writer, id, "/harness status"))
		ignored("edited since", d)

		d = says(s.Writer, "Looks good")
		s.Must(s.Repo.EditComment(s.Forge.AddUser("other", standin.Writer), id, help))
		ignored("edited into a command", d, "Looks good", help)

		number := `"iid":`
		if s.Is(standin.GitHub) {
			number = `"number":`
			ignored("an issue in place of the pull request", says(s.Writer, help), `"pull_request":{`, `"other":{`)
		}
		ignored("no such conversation", says(s.Writer, help), number+"1,", number+"99,")
		d = says(s.Writer, help)
		s.Comment("B", "A later comment")
		ignored("another conversation", d, number+"1,", number+"2,")
		require.Len(s.T, s.Replies("A"), 1)
		s.Says(s.Replies("A")[0], "`stranger` has none")

		deliver(s, d)
		require.Equal(s.T, 1, carriedOut(s), "a false delivery does not use up the true one")
	})
}

func TestACommandOutlastsTheForgesQuirks(t *testing.T) {
	story.OnEachForge(t, func(s *story.Story) {
		s.Grow("A", "main")
		s.Settle()
		s.Forge.Inject(standin.Fault{Method: http.MethodGet, Path: `/1/(comments|notes)`, Status: http.StatusOK, Body: "[]"})
		s.Comment("A", "/harness help")
		s.Until("a list that lagged has caught up", func() bool { return len(s.Replies("A")) == 1 })

		var id int64
		d := held(s, func() { id = s.CommentAs(s.Writer, "A", "/harness help") })[0]
		s.Must(s.Repo.TouchComment(id))
		deliver(s, d)
		require.Len(s.T, s.Replies("A"), 2, "a later time of change is not yet an edit")

		s.Stop()
		s.Forge.Hooks.SendTo("")
		s.Must(s.Repo.EditComment(s.Writer, s.CommentAs(s.Writer, "A", "Looks good"), "/harness status"))
		s.Must(s.Repo.TouchComment(s.CommentAs(s.Writer, "A", "/harness help")))
		s.Start()
		s.Until("the sweep has found it", func() bool { return len(s.Replies("A")) > 2 })
		s.Settle()
		require.Equal(s.T, 3, carriedOut(s))
	})
}

func TestACommandFromBeforeTheBotsTimeIsNotReplayed(t *testing.T) {
	s := story.OnGitHub(t)
	s.Grow("A", "main")
	d := held(s, func() { s.Comment("A", "/harness help") })[0]
	_, err := openDatabase(s).ExecContext(t.Context(), `UPDATE repos SET first_contact = first_contact + 2 * 86400000`)
	s.Must(err)
	deliver(s, d)
	require.Empty(t, s.Replies("A"))
}
