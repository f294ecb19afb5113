package stacking

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/test/scripted"
	"github.com/agentharness/agent-harness/internal/test/standin"
	"github.com/agentharness/agent-harness/internal/test/story"
)

func onGitLab(t *testing.T, jobs ...standin.PipelineJob) *story.Story {
	s := story.On(t, story.AsGitLab)
	s.WithGitLabCI(standin.GitLabCI{Jobs: jobs})
	return s
}

func jobEnds(s *story.Story, branch, job string, state forge.StatusState) {
	s.Repo.Report(s.Writer, standin.Result{Commit: s.Repo.Head(branch), Name: job, State: state, Log: job + " says " + string(state) + "\n"})
}

var onRequests = []standin.Source{standin.FromRequest}

func TestGitLabsOwnRetargetLandsNothingThatTheTrunksJobsHaveNotPassed(t *testing.T) {
	s := onGitLab(t, standin.PipelineJob{Name: "unit"}, standin.PipelineJob{Name: "e2e", On: onRequests, Target: "main"})
	s.Repo.SetRules(standin.Rules{AutoDelete: true})
	s.Grow("A", "main")
	s.Grow("B", "A")
	jobEnds(s, "A", "unit", forge.Success)
	jobEnds(s, "A", "e2e", forge.Success)
	jobEnds(s, "B", "unit", forge.Success)
	s.Comment("B", "/harness land")
	s.Until("A is merged", func() bool { return s.Pull("A").State == forge.Merged })
	s.Pass(time.Hour)
	landing(s, "B", waitsFor(s, "B", ""), "`e2e`")
	jobEnds(s, "B", "e2e", forge.Failure)
	landing(s, "B", "`e2e`", "/harness fix")

	landed(s, "A")
	require.Len(t, s.Repo.Pipelines(s.Repo.Head("B")), 2)
	require.Empty(t, rewrites(s))
}

func TestOnGitLabWhatHasRunIsNotRunAgainAndWhatHasNoJobGoesOn(t *testing.T) {
	s := onGitLab(t, standin.PipelineJob{Name: "unit"})
	s.Grow("A", "main")
	s.Repo.SetGitLabCI(standin.GitLabCI{}) // no rule admits what comes next
	s.Grow("B", "A")
	jobEnds(s, "A", "unit", forge.Success)
	s.Comment("B", "/harness land")
	s.Until("A is merged", func() bool { return s.Pull("A").State == forge.Merged })
	s.Pass(time.Hour)
	landing(s, "B", "Landed 2 pull requests", "no CI applies")

	require.Len(t, s.Repo.Pipelines(s.Pull("A").Head), 1)
	require.Empty(t, rewrites(s))
}

func TestAnOldStatusOfTheBotNeitherHoldsUpNorPassesALanding(t *testing.T) {
	s := onGitLab(t, standin.PipelineJob{Name: "unit"})
	s.Repo.Guard("main", standin.Gate{Checks: []string{"unit"}})
	s.Repo.Grant(s.Forge.Bot, standin.Admin)
	leave := func(branch, name string, state forge.StatusState) {
		s.Repo.Report(s.Forge.Bot, standin.Result{Commit: s.Repo.Head(branch), Name: name, State: state})
	}
	s.Grow("A", "main")
	jobEnds(s, "A", "unit", forge.Success)
	leave("A", forge.ChainStatus, forge.Pending)
	s.Comment("A", "/harness land")
	s.Pass(time.Hour)
	landing(s, "A", waitsFor(s, "A", ""), "`unit`")
	jobEnds(s, "A", "unit", forge.Success)
	landing(s, "A", "Landed")

	s.Repo.SetGitLabCI(standin.GitLabCI{Invalid: "jobs:unit config contains unknown keys: scritp"})
	s.Branch("B", "A")
	s.Commit("b1", "b1", "b1\n")
	s.Push("B")
	leave("B", forge.RunStatus, forge.Success)
	s.Open("B", "main")
	s.Says(s.Say("B", "/harness land --no-checks"), "unknown keys: scritp")
	landed(s, "A")
}

func TestALandingOnGitLabSaysWhatItCannotMend(t *testing.T) {
	s := onGitLab(t, standin.PipelineJob{Name: "unit"})
	templates, err := s.Forge.CreateRepo("team/templates")
	s.Must(err)
	templates.Grant(s.Forge.Bot, standin.Outsider)
	s.Repo.SetGitLabCI(standin.GitLabCI{Jobs: []standin.PipelineJob{{Name: "unit"}}, Include: templates})
	s.Grow("A", "main")
	s.Grow("B", "A")
	s.Squash("A")
	s.Says(s.Say("B", "/harness land --method rebase"), "`merge`", "`squash`")
	s.Says(s.Say("B", "/harness land"), "bot's account cannot read", "Make it a Reporter", "team/templates")

	templates.Grant(s.Forge.Bot, standin.Reader)
	s.Repo.RefuseMerges("A ticket is missing.")
	s.Comment("B", "/harness land")
	s.Pass(time.Hour)
	landing(s, "B", waitsFor(s, "B", ""), "`unit`")
	jobEnds(s, "B", "unit", forge.Success)
	landing(s, "B", "stopped", "A ticket is missing.")
	landed(s, "A")
}

func TestAChildPipelineStopsALandingAndReachesTheAgent(t *testing.T) {
	s := onGitLab(t, standin.PipelineJob{Name: "backend", Starts: []standin.PipelineJob{{Name: "unit"}}})
	prompt := filepath.Join(s.Dir, "prompt")
	s.Agent(story.Fixing(scripted.SavePrompt(prompt), scripted.Write("a1", "mended\n")))
	s.Grow("A", "main")
	s.Comment("A", "/harness land")
	landing(s, "A", "`backend / unit`")
	jobEnds(s, "A", "unit", forge.Failure)
	landing(s, "A", "`backend / unit`", "/harness fix")
	landed(s)

	s.Says(s.Say("A", "/harness fix"), "Done: 1 failing check")
	s.Says(s.Read(prompt), "backend / unit", "unit says failure")
}

func TestEachPartOfALargeSplitGetsOnePipeline(t *testing.T) {
	s := onGitLab(t, standin.PipelineJob{Name: "unit"})
	s.Branch("big", "main")
	text := "/harness split --apply"
	parts := []string{"e", "d", "c", "b", "a"}
	for i, part := range parts {
		s.Commit(part, part, "1\n")
		text += fmt.Sprintf("\npr %s Part\n$%d", part, i+1)
	}
	s.Open("big", "main")
	release := s.Repo.HoldPipelines()
	s.Says(s.Say("big", grouping(s, text)), "is split into a chain of 5")
	release()

	for _, part := range parts {
		made := slices.DeleteFunc(s.Repo.Pipelines(s.Repo.Head(part)), func(p standin.Pipeline) bool { return p.By != s.Forge.Bot })
		require.Len(t, made, 1, part)
	}
}
