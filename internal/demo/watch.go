package demo

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"time"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/test/scripted"
	"github.com/agentharness/agent-harness/internal/test/standin"
)

const (
	kettleFailure = "brew.sh: the tea never steeps"
	wantCelsius   = "The file boil.sh should say that these are degrees Celsius."
)

var kettleTrunk = standin.Commit{Branch: standin.DefaultBranch, Message: "Plan the kettle", Files: map[string]string{
	".agent-harness.yml":        "version: 1\nrun:\n  verify: sh boil.sh\n",
	"specs/001-kettle/tasks.md": "# Tasks: Kettle\n\n## Phase 1: Water\n\n- [ ] T001 Boil the water\n\n## Phase 2: Tea\n\n- [ ] T002 Brew the tea\n",
}}

var kettleRules = []scripted.Rule{
	scripted.On(kettleFailure, scripted.Write("brew.sh", "sh boil.sh\necho steep\n"), scripted.Say("C1: The tea now steeps.")),
	scripted.On(wantCelsius, scripted.Write("boil.sh", "echo heat to 100 C\n"), scripted.Say("R1: It now names the unit.")),
	scripted.On("# Task T001: Boil the water", scripted.Write("boil.sh", "echo heat to 100\n")),
	scripted.On("# Task T002: Brew the tea", scripted.Write("brew.sh", "sh boil.sh\n")),
}

func (s *show) watchStack(ctx context.Context) error {
	s.say("\n== 9. In a last repository, the writer comments '/harness run all --stack --land', and from then on only reviews")
	if err := s.createRepo("team/kettle", kettleTrunk); err != nil {
		return err
	}
	s.repo.SetRules(standin.Rules{Methods: []standin.Method{standin.Squash}, AutoDelete: true})
	issue := forge.Conversation{Issue: s.repo.OpenIssue(s.writer, "Make tea", "")}
	_, err := s.repo.CommentIn(s.writer, issue, "/harness run all --stack --land")
	if err := errors.Join(err, Settle(ctx, s.forge, s.server)); err != nil {
		return err
	}
	pulls := s.repo.Pulls()
	if len(pulls) != 2 {
		return errors.New("the run did not open two pull requests")
	}
	bottom, top := pulls[0].Number, pulls[1].Number

	s.say("\n== 10. A check fails on pull request %d", top)
	s.repo.Report(s.writer, standin.Result{Commit: pulls[1].Head, Name: "taste", State: forge.Failure, Summary: kettleFailure})
	if err := Settle(ctx, s.forge, s.server); err != nil {
		return err
	}
	s.quote(top, s.lastComment(forge.Conversation{Pull: top}))

	s.say("\n== 11. There, the writer requests a change to a line of pull request %d: '%s'", bottom, wantCelsius)
	err = s.repo.SubmitReview(s.writer, top, standin.NewReview{Verdict: forge.ChangesRequested, Summary: wantCelsius})
	if err := errors.Join(err, Settle(ctx, s.forge, s.server)); err != nil {
		return err
	}
	s.quote(top, s.lastComment(forge.Conversation{Pull: top}))
	s.quote(top, s.repo.Comments(top)[0])
	return s.approveStack(ctx, bottom, top)
}

func (s *show) approveStack(ctx context.Context, bottom, top int) (err error) {
	s.say("\n== 12. The writer approves both, and the checks pass")
	if err := errors.Join(s.repo.Review(s.writer, bottom, forge.Approved), s.repo.Review(s.writer, top, forge.Approved)); err != nil {
		return err
	}
	checked := map[string]bool{}
	for ; s.repo.Pull(top).State != forge.Merged && ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
		for _, pull := range s.repo.Pulls() {
			if !checked[pull.Head] {
				checked[pull.Head] = true
				s.repo.Report(s.writer, standin.Result{Commit: pull.Head, Name: "taste", State: forge.Success})
			}
		}
	}
	if err := Settle(ctx, s.forge, s.server); err != nil {
		return err
	}
	s.git, err = git.OpenMirror(ctx, s.repo.Path)
	if err != nil {
		return err
	}
	defer s.git.Close()
	boil, err := fs.ReadFile(s.git.FS(ctx, s.repo.Pull(bottom).Head), "boil.sh")
	if err == nil && !strings.Contains(string(boil), "100 C") {
		err = fmt.Errorf("the repair did not go to pull request %d", bottom)
	}
	if err != nil {
		return err
	}
	s.say("\nThe watch has merged pull requests %d and %d.", bottom, top)
	return s.graph(ctx, "at the end")
}
