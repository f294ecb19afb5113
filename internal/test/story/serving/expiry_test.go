package serving

import (
	"context"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/test/scripted"
	"github.com/agentharness/agent-harness/internal/test/standin"
	"github.com/agentharness/agent-harness/internal/test/story"
)

// These stories are about the expiry of kept work.

// withKeptWork returns the branch of each run that it has made stop.
func withKeptWork(s *story.Story, runs int) []string {
	s.Agent(scripted.Always(scripted.Write("half", "done\n"), scripted.NeedsPerson("Which colour?")))
	s.WithSpec("")
	for range runs {
		s.Say("A", "/harness run T002")
	}
	require.Len(s.T, s.WipBranches(), runs)
	return s.WipBranches()
}

// restartAged starts the server a year after the runs that made these branches, and returns a count of those still to expire.
func restartAged(s *story.Story, branches ...string) (due func() int) {
	s.Stop()
	db := openDatabase(s)
	for _, branch := range branches {
		_, err := db.ExecContext(context.Background(), `UPDATE runs SET kept_at = 1 WHERE id = $1`, strings.TrimPrefix(branch, "harness/wip/"))
		s.Must(err)
	}
	s.Start()
	return func() (n int) {
		s.Must(db.QueryRowContext(context.Background(), `SELECT count(*) FROM runs WHERE kept_at = 1`).Scan(&n))
		return n
	}
}

func expire(s *story.Story, branches ...string) {
	due := restartAged(s, branches...)
	s.Until("the expiry is over", func() bool { return due() == 0 })
}

func TestOldKeptWorkIsDeletedUnlessSomeoneTookItOver(t *testing.T) {
	s := story.OnGitHub(t)
	kept := withKeptWork(s, 4)
	s.Stop()
	s.Forge.Hooks.SendTo("")
	s.Forge.Inject(standin.Fault{Path: `state=all`, Times: -1, Status: http.StatusServiceUnavailable}) // so that no sweep tells of them
	_, err := s.Repo.Commit(s.Writer, standin.Commit{Branch: kept[1], Message: "mine", Files: map[string]string{"mine": "work\n"}})
	s.Must(err)
	for _, pull := range []standin.NewPull{{Branch: kept[2], Base: "A"}, {Branch: kept[1], Base: kept[3]}} {
		_, err = s.Repo.Open(s.Writer, pull)
		s.Must(err)
	}
	expire(s, kept...)
	require.Equal(t, kept[1:], s.WipBranches())
}

func TestOldKeptWorkStaysForARetry(t *testing.T) {
	s := story.OnGitHub(t)
	kept := withKeptWork(s, 2)
	s.Stop()
	s.Settings.RunnerSlots, s.Settings.RunnerToken = 0, "no runner comes"
	s.Start()
	s.Comment("A", "/harness run T003") // the retry waits behind it, and so never has work of its own
	s.Until("a run is queued", func() bool { return len(s.Replies("A")) == 3 })
	s.Comment("A", "/harness retry")
	s.Until("the retry is under way", func() bool { return len(s.Replies("A")) == 4 })

	due := restartAged(s, kept...)
	s.Until("one has expired", func() bool { return due() < 2 })
	s.Comment("A", "/harness cancel")
	s.Until("the expiry is over", func() bool { return due() == 0 })
	s.Settle()
	s.Says(s.Replies("A")[3], "Cancelled", "kept on `"+kept[1])
	require.Equal(t, kept[1:], s.WipBranches(), "the cancelled retry has it now")
}

func TestTheExpiryOfKeptWorkGivesUpWhereItMayNotWrite(t *testing.T) {
	t.Parallel()
	for name, lock := range map[string]func(*story.Story){
		"archived": func(s *story.Story) { s.Repo.SetRules(standin.Rules{Archived: true}) },
		"deleted": func(s *story.Story) {
			s.Forge.Inject(standin.Fault{Path: "team/shelf", Times: -1, Status: http.StatusNotFound, Body: `{"message":"Not Found"}`})
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := story.OnGitHub(t)
			kept := withKeptWork(s, 1)
			s.Stop()
			lock(s)
			expire(s, kept...)
			require.Equal(t, kept, s.WipBranches())
			s.Says(s.Log.String(), "Old kept work cannot be deleted")
		})
	}
}
