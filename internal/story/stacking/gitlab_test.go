package stacking

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/forge/standin"
	"github.com/agentharness/agent-harness/internal/scripted"
	"github.com/agentharness/agent-harness/internal/story"
)

func onGitLab(t *testing.T, jobs ...standin.PipelineJob) *story.Story {
	t.Parallel()
	s := story.New(t, story.AsGitLab)
	s.WithGitLabCI(standin.GitLabCI{Jobs: jobs})
	return s
}

func jobEnds(s *story.Story, branch, job string, state forge.StatusState) {
	s.Repo.Report(s.Writer, standin.Result{Commit: s.Repo.Head(branch), Name: job, State: state, Log: job + " says " + string(state) + "\n"})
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
