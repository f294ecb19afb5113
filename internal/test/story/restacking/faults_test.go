package restacking

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/test/standin"
	"github.com/agentharness/agent-harness/internal/test/story"
)

// These stories are about races, and about things that break.

func TestRestackKeepsAPushThatRacesIt(t *testing.T) {
	for name, path := range map[string]string{"before the refs are read": "service=git-receive-pack", "after": "/git-receive-pack$"} {
		t.Run(name, func(t *testing.T) {
			story.OnEachForge(t, func(s *story.Story) {
				s.Chain()
				s.Forge.Inject(standin.Fault{Path: path, Before: func() {
					_, _ = s.Repo.Commit(s.Writer, standin.Commit{Branch: "B", Message: "racing", Files: map[string]string{"racing": "work\n"}})
				}})
				s.Squash("A")
				s.Shows("B", "main", "b1", "b2", "racing")
				s.Shows("C", "B", "c1", "c2")
				require.Contains(s.T, s.Files("C"), "racing")
			})
		})
	}
}

func TestRestackOutlastsAListingThatFailsOrHasPages(t *testing.T) {
	story.OnEachForge(t, func(s *story.Story) {
		s.Chain()
		s.Grow("D", "A")
		s.Settle()
		s.Forge.SetPageSize(1)
		s.Forge.Inject(standin.Fault{Method: "GET", Path: `(pulls|merge_requests)\?.*page=2`, Times: 2, Status: http.StatusBadGateway, Body: "<html>Bad gateway</html>"})
		s.Squash("A")
		s.Restacked()
		s.Shows("D", "main", "d1", "d2")
		s.Says(s.Log.String(), "502")
	})
}

func TestAWriteWhoseReplyIsLostHappensOnce(t *testing.T) {
	for name, fault := range map[string]standin.Fault{
		"push":     {Path: "/git-receive-pack$"},
		"retarget": {Path: `/(pulls|merge_requests)/2$`, Method: "PATCH"},
		"status":   {Path: `/statuses/`, Method: "POST"},
	} {
		t.Run(name, func(t *testing.T) {
			s := story.OnGitHub(t)
			s.Chain()
			old := s.Heads("B", "C")
			fault.LoseReply, fault.Status = true, http.StatusBadGateway
			s.Forge.Inject(fault)
			s.Squash("A")
			s.Says(s.Log.String(), "A pass failed")
			s.Restacked()
			require.Len(t, s.Forge.Pushes(), 1)
			s.Say("B", "/harness undo")
			require.Equal(t, old, s.Heads("B", "C"))
		})
	}
}

func TestACommentWhoseReplyIsLostIsPostedOnce(t *testing.T) {
	story.OnEachForge(t, func(s *story.Story) {
		s.Forge.Inject(standin.Fault{Method: "POST", Path: `/(comments|notes)$`, Times: 2, LoseReply: true, Status: http.StatusBadGateway})
		s.Chain()
		for _, branch := range []string{"A", "B", "C"} {
			s.Says(s.ChainComment(branch), "you are here")
		}
	})
}

func TestADeletedChainCommentIsPostedAgain(t *testing.T) {
	story.OnEachForge(t, func(s *story.Story) {
		s.Chain()
		s.Must(s.Repo.DeleteComment(s.Repo.Comments(s.Pulls["B"])[0].ID))
		s.Squash("A")
		s.Restacked()
	})
}

func TestRetryAfterIsObeyed(t *testing.T) {
	story.OnEachForge(t, func(s *story.Story) {
		s.Chain()
		var refusedAt, nextAt time.Time
		const list = `(pulls|merge_requests)\?.*state=open`
		s.Forge.Inject(standin.Fault{Path: list, Status: http.StatusTooManyRequests, Header: http.Header{"Retry-After": {"2"}},
			Body: `{"message":"You have exceeded a secondary rate limit"}`, Before: func() { refusedAt = time.Now() }})
		s.Forge.Inject(standin.Fault{Path: "git-receive-pack", Before: func() { nextAt = time.Now() }})
		s.Squash("A")
		s.Restacked()
		require.GreaterOrEqual(s.T, nextAt.Sub(refusedAt), 2*time.Second)
		require.False(s.T, refusedAt.IsZero())
	})
}

func TestFresh404(t *testing.T) {
	story.OnEachForge(t, func(s *story.Story) {
		s.Chain()
		s.Forge.Inject(standin.Fault{Method: "GET", Path: `/(pulls|merge_requests)/1$`, Times: 5, Status: http.StatusNotFound,
			Header: http.Header{"Content-Type": {"application/json"}}, Body: `{"message":"Not Found"}`})
		s.Squash("A")
		s.Restacked()
	})
}

func TestDamagedMirrorIsFetchedAnew(t *testing.T) {
	for name, damage := range map[string]func(mirror string) error{
		"objects": func(mirror string) error {
			files, err := filepath.Glob(filepath.Join(mirror, "objects", "*", "*"))
			for _, file := range files {
				_ = os.Remove(file)
				err = os.WriteFile(file, []byte("damaged"), 0o600)
			}
			return err
		},
		"head": func(mirror string) error {
			return os.WriteFile(filepath.Join(mirror, "HEAD"), []byte("damaged"), 0o600)
		},
		"stale lock": func(mirror string) error {
			return os.WriteFile(filepath.Join(mirror, "refs/heads/main.lock"), nil, 0o600)
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := story.OnGitHub(t)
			s.Chain()
			s.Must(damage(theMirror(s)))
			s.Squash("A")
			s.Restacked()
			s.Says(s.Log.String(), "The mirror is damaged")
		})
	}
}

func TestRevokedTokenIsNamedAndLosesNoEvent(t *testing.T) {
	t.Parallel()
	for _, options := range []standin.Options{story.AsToken, story.AsGitLab} {
		s := story.New(t, options)
		s.Chain()
		before := s.Heads("B", "C")
		s.Forge.SetRevoked(s.Forge.Bot, true)
		s.Merge("A", standin.Squash)
		s.Until("the log names the cause", func() bool { return strings.Contains(s.Log.String(), "revoked") })
		require.Equal(t, before, s.Heads("B", "C"))
		s.Forge.SetRevoked(s.Forge.Bot, false)
		s.Settle()
		s.Restacked()
		require.NotContains(t, s.Log.String(), s.Forge.Bot.Token)
	}
}

func TestOneRepositorysTroubleIsToldAndHoldsUpNoOther(t *testing.T) {
	s := story.OnGitHub(t)
	s.Chain()
	lift := s.Forge.Inject(standin.Fault{Path: `/team/shelf\.git/`, Times: -1, Status: http.StatusServiceUnavailable})
	s.Merge("A", standin.Squash)
	s.Until("B is told", func() bool { return strings.Contains(s.ChainComment("B"), "is delayed") })
	s.Says(s.ChainComment("B"), "503")

	other := s.AddChainedRepo("team/other")
	before := other.Head("Y")
	s.Must(other.Merge(s.Writer, 1, standin.Squash))
	s.Until("the other repository is restacked", func() bool { return other.Head("Y") != before })

	lift()
	s.Settle()
	s.Restacked()
}

func TestRenamedRepository(t *testing.T) {
	story.OnEachForge(t, func(s *story.Story) {
		s.Chain()
		s.Repo.Rename("team/rack")
		s.Squash("A")
		s.Restacked()
	})
}

func TestWorkSurvivesARestart(t *testing.T) {
	s := story.OnGitHub(t)
	s.AmendedParent()
	lift := s.Forge.Inject(standin.Fault{Path: "git-receive-pack", Times: -1, Status: http.StatusBadGateway})
	s.Merge("A", standin.Squash)
	s.Until("a pass has failed", func() bool { return strings.Contains(s.Log.String(), "A pass failed") })
	s.Stop()
	lift()
	s.Settle()
	s.Restacked()
	require.NotContains(t, s.Files("C"), "regret")
}

func TestAPIBudget(t *testing.T) {
	story.OnEachForge(t, func(s *story.Story) {
		base := "main"
		for _, branch := range []string{"A", "B", "C", "D"} {
			s.Branch(branch, base)
			s.Commit(branch, branch, "work\n")
			s.OpenAs(s.Forge.AddUser("writer-"+branch, standin.Writer), branch, base)
			base = branch
		}
		s.Settle()
		for i, branch := range []string{"A", "B", "C"} {
			s.Forge.ClearLogs()
			s.Squash(branch)
			moved := 3 - i
			require.LessOrEqual(s.T, len(s.Forge.Requests()), 5+4*moved, "%v", s.Forge.Requests())
		}
	})
}

// theMirror is the server's mirror of the story's one repository.
func theMirror(s *story.Story) string {
	mirrors, err := filepath.Glob(filepath.Join(s.Settings.DataDir, "mirrors", "*.git"))
	s.Must(err)
	require.Len(s.T, mirrors, 1)
	return mirrors[0]
}
