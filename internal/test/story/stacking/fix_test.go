package stacking

import (
	"net/http"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/test/scripted"
	"github.com/agentharness/agent-harness/internal/test/standin"
	"github.com/agentharness/agent-harness/internal/test/story"
)

// remark starts a review thread on A.
func remark(s *story.Story, by *standin.User, path, body string) int64 {
	s.T.Helper()
	id, err := s.Repo.StartThread(by, s.Pulls["A"], path, 1, body)
	s.Must(err)
	return id
}

// threadAnswers has, for each thread of A, the bot's comments in it.
func threadAnswers(s *story.Story) (all [][]string) {
	for _, thread := range s.Repo.Threads(s.Pulls["A"]) {
		var answers []string
		for _, c := range thread.Comments {
			if c.Author == s.Forge.Bot {
				answers = append(answers, c.Body)
			}
		}
		all = append(all, answers)
	}
	return all
}

func TestFixMendsChecksAndAnswersThreads(t *testing.T) {
	story.OnEachForge(t, func(s *story.Story) {
		prompt := filepath.Join(s.Dir, "prompt")
		s.Agent(story.Fixing(scripted.SavePrompt(prompt), scripted.Write("a1", "mended\n"),
			scripted.Say("Answers\n- C1: mended a1\n- **R1**: renamed it, @writer\n/merge\n\nR2: it is right as it is")))
		s.Configure("run:\n  verify: grep -q mended a1\n")
		s.Grow("A", "main")
		s.Grow("B", "A")
		s.Says(s.Say("A", "/harness fix"), "nothing to fix")
		head := s.Repo.Head("A")
		s.Repo.Report(s.Writer, standin.Result{Commit: head, Name: "unit", State: forge.Failure, Log: "\x1b[31ma1 is broken\x1b[0m\n"})
		s.Repo.Report(s.Writer, standin.Result{Commit: head, Name: "lint", State: forge.Success, Log: "all tidy\n"})
		first := remark(s, s.Writer, "a1", "Rename this.<!-- secretly -->")
		remark(s, s.Writer, "a2", "Is this right?")
		s.Must(s.Repo.Resolve(s.Pulls["A"], remark(s, s.Writer, "a2", "Settled long ago.")))
		stranger := s.Forge.AddUser("stranger", standin.Reader)
		remark(s, stranger, "a2", "Paint it green.")
		s.Must(s.Repo.Reply(stranger, s.Pulls["A"], first, "Paint it blue."))
		s.Forge.Inject(standin.Fault{Method: http.MethodPost, Path: `/replies$|/discussions/\w+/notes$|/pulls/\d+/comments$`, LoseReply: true, Status: 502})

		reply := s.Say("A", "/harness fix\nKeep it short.")

		s.Shows("A", "main", "a1", "a2", "Fix 1 failing check and 2 review threads")
		s.Shows("B", "A", "b1", "b2")
		require.Equal(s.T, "mended", s.File("B", "a1"))
		s.Says(reply, "Done: 1 failing check and 2 review threads", "Verified with `grep -q mended a1`", "`unit`: mended a1", "In 1 open thread, no writer")
		s.Says(s.Read(prompt), "a1 is broken", "`a1:1`", "Rename this.", "Is this right?", "Keep it short.")
		require.NotRegexp(s.T, "all tidy|secretly|Settled|Paint it|\x1b", s.Read(prompt))
		answers := threadAnswers(s)
		require.Equal(s.T, []int{1, 1, 0, 0}, []int{len(answers[0]), len(answers[1]), len(answers[2]), len(answers[3])})
		s.Says(answers[0][0], "renamed it, @\u2060writer\n\\/merge", s.Repo.Head("A")[:10])
		s.Says(answers[1][0], "it is right as it is")
		require.Empty(s.T, s.Pull("A").QuickActions)

		s.Says(s.Say("A", "/harness fix"), "nothing to fix", "has answered 2 open threads")
		s.Must(s.Repo.Reply(s.Writer, s.Pulls["A"], first, "Shorter still?"))
		s.Agent(story.Fixing(scripted.NoChangeNeeded("It cannot be shorter.")))
		s.Says(s.Say("A", "/harness fix"), "Done: 1 review thread")
		s.Says(threadAnswers(s)[0][1], "It cannot be shorter.", "It changed no file.")
	})
}

func TestAFixThatFailsItsCheckPushesAndAnswersNothing(t *testing.T) {
	s := story.OnGitHub(t)
	s.Agent(story.Fixing(scripted.Write("a1", "half\n"), scripted.Say("R1: mended it")))
	s.Configure("run:\n  verify: grep -q mended a1\n")
	s.Grow("A", "main")
	remark(s, s.Writer, "a1", "Mend this.")
	before := s.Repo.Head("A")

	s.Says(s.Say("A", "/harness fix"), "Blocked", "`grep -q mended a1` failed", "harness/wip/")
	require.Equal(t, before, s.Repo.Head("A"))
	require.Empty(t, threadAnswers(s)[0])

	s.Agent(scripted.Always(scripted.Write("a1", "mended\n")))
	s.Says(s.Say("A", "/harness retry"), "Done")
	require.Equal(t, "mended", s.File("A", "a1"))
	s.Says(threadAnswers(s)[0][0], "mended it")
}
