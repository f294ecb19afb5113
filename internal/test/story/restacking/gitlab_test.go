package restacking

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/lib/slicesx"
	"github.com/agentharness/agent-harness/internal/test/standin"
	"github.com/agentharness/agent-harness/internal/test/story"
)

func TestEachBranchOfALargeRestackGetsOnePipeline(t *testing.T) {
	s := story.On(t, story.AsGitLab)
	s.WithGitLabCI(standin.GitLabCI{Jobs: []standin.PipelineJob{{Name: "unit"}}})
	branches := []string{"Z", "B", "Y", "C", "D", "E"} // GitLab counts them by name, and not from the bottom up
	s.Grow("A", "main")
	base := "A"
	for _, branch := range branches {
		s.Grow(branch, base)
		base = branch
	}
	s.Settle()
	pipelines := func() (all [][]standin.Source) {
		for _, head := range s.Heads(branches...) {
			all = append(all, slicesx.Map(s.Repo.Pipelines(head), func(p standin.Pipeline) standin.Source { return p.Source }))
		}
		return all
	}
	release := s.Repo.HoldPipelines()
	s.Forge.Inject(standin.Fault{Path: "/git-receive-pack$", LoseReply: true, Status: http.StatusBadGateway})
	s.Forge.Inject(standin.Fault{Method: http.MethodPost, Path: "/pipeline$", LoseReply: true, Status: http.StatusBadGateway})

	s.Squash("A")
	release()

	push, api := []standin.Source{standin.FromPush}, []standin.Source{standin.FromAPI}
	require.Equal(t, [][]standin.Source{api, push, api, push, push, push}, pipelines())
	require.Len(t, s.Forge.Pushes(), 1)
	require.True(t, s.Forge.Pushes()[0].Atomic)
	s.Shows("E", "D", "e1", "e2")
	s.Says(s.ChainComment("E"), "Restacked onto `D`")

	s.Stop()
	s.Start()
	s.Say("E", "/harness restack")
	require.Equal(t, [][]standin.Source{api, push, api, push, push, push}, pipelines())
	require.Len(t, s.Forge.Pushes(), 1, "no push webhook came, and none was missed")
}

func TestTheChainCommentNamesAnIncludeThatTheBotCannotRead(t *testing.T) {
	s := story.On(t, story.AsGitLab)
	templates, err := s.Forge.CreateRepo("team/templates")
	s.Must(err)
	templates.Grant(s.Forge.Bot, standin.Outsider)
	s.WithGitLabCI(standin.GitLabCI{Jobs: []standin.PipelineJob{{Name: "unit"}}, Include: templates})
	s.Grow("A", "main")
	s.Grow("B", "A")
	s.Squash("A")

	require.Equal(t, "failed", s.Repo.Pipelines(s.Repo.Head("B"))[0].Status)
	s.Says(s.ChainComment("B"), "That push got no working pipeline", "bot's account cannot read", "Make it a Reporter", "team/templates")
}

func TestAStrangersForkIsLeftForAPersonToRetarget(t *testing.T) {
	s := story.On(t, story.AsGitLab)
	s.WithGitLabCI(standin.GitLabCI{Jobs: []standin.PipelineJob{{Name: "unit", On: []standin.Source{standin.FromRequest}}}})
	s.Grow("A", "main")
	stranger := s.Forge.AddUser("stranger", standin.Reader)
	fork, err := s.Repo.Fork(stranger)
	s.Must(err)
	head, err := fork.Commit(stranger, standin.Commit{Branch: "theirs", From: "A", Message: "Print the variables", Files: map[string]string{"job": "env\n"}})
	s.Must(err)
	s.Pulls["theirs"], err = s.Repo.Open(stranger, standin.NewPull{Branch: "theirs", Base: "A", Fork: fork})
	s.Must(err)
	s.Squash("A")

	require.Empty(t, s.Repo.Pipelines(head))
	s.Says(s.ChainComment("theirs"), "change its target branch to main yourself")
}
