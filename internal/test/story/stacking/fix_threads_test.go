package stacking

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/test/scripted"
	"github.com/agentharness/agent-harness/internal/test/story"
)

func TestAThreadThatTheAgentDidNotDealWithComesUpAgain(t *testing.T) {
	t.Parallel()
	mend := scripted.Write("a1", "mended\n")
	for name, c := range map[string]struct {
		does     []scripted.Action
		says     []string
		commits  []string
		answered int
	}{
		"it is passed over": {[]scripted.Action{mend, scripted.Say("R1: renamed it")},
			[]string{"Done: 1 of 2 review threads", "`a1:1` has its answer: renamed it", "`a2:1` was **not dealt with**"}, []string{"Fix 1 of 2 review threads"}, 1},
		"it is left open": {[]scripted.Action{mend, scripted.Say("R1: renamed it\nR2: **Not done:** no time")},
			[]string{"Done: 1 of 2 review threads", "`a2:1` was **not dealt with**", "no time"}, []string{"Fix 1 of 2 review threads"}, 1},
		"nothing is said": {[]scripted.Action{mend, scripted.Say("All done!")},
			[]string{"Done: 0 of 2 review threads", "`a1:1` was **not dealt with**", "All done!"}, []string{"Work on the review"}, 0},
		"one reason for both": {[]scripted.Action{scripted.NoChangeNeeded("The name is right.")},
			[]string{"Done: 0 of 2 review threads", "The name is right."}, nil, 0},
	} {
		t.Run(name, func(t *testing.T) {
			s := story.OnGitHub(t)
			s.Agent(story.Fixing(c.does...))
			s.Grow("A", "main")
			remark(s, s.Writer, "a1", "Rename this.")
			remark(s, s.Writer, "a2", "Shorten that.")

			reply := s.Say("A", "/harness fix")

			s.Says(reply, append(c.says, "next `/harness fix`")...)
			require.NotRegexp(t, "[^f] 2 review threads", reply)
			s.Shows("A", "main", append([]string{"a1", "a2"}, c.commits...)...)
			require.Len(t, threadAnswers(s)[0], c.answered)
			require.Empty(t, threadAnswers(s)[1])

			prompt := filepath.Join(s.Dir, "prompt")
			s.Agent(story.Fixing(scripted.SavePrompt(prompt), scripted.Write("b", "b\n"), scripted.Say("R1: done\n\nR2: done")))
			s.Says(s.Say("A", "/harness fix"), "`a2:1` has its answer: done · that file was not changed")
			s.Says(s.Read(prompt), "Shorten that.")
			s.Says(threadAnswers(s)[1][0], "`a2` was not changed")
			require.Len(t, threadAnswers(s)[0], 1)
		})
	}
}
