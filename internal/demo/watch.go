package demo

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/agentharness/agent-harness/internal/forge"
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
	if _, err := s.startStack(ctx, "team/kettle", kettleTrunk, "Make tea", "/harness run all --stack --land"); err != nil {
		return err
	}
	pulls := s.repo.Pulls()
	if len(pulls) != 2 {
		return errors.New("the run did not open two pull requests")
	}
	bottom, top := pulls[0].Number, pulls[1].Number

	s.say("\n== 10. A check fails on pull request %d", top)
	s.repo.Report(s.writer, standin.Result{Commit: pulls[1].Head, Name: "taste", State: forge.Failure, Summary: kettleFailure})
	if err := s.settle(ctx); err != nil {
		return err
	}
	s.quoteLast(top)

	s.say("\n== 11. There, the writer requests a change to a line of pull request %d: '%s'", bottom, wantCelsius)
	review := standin.NewReview{Verdict: forge.ChangesRequested, Summary: wantCelsius}
	if err := s.settle(ctx, s.repo.SubmitReview(s.writer, top, review)); err != nil {
		return err
	}
	s.quoteLast(top)
	s.quote(top, s.repo.Comments(top)[0])
	return s.approveStack(ctx, bottom, top)
}

func (s *show) approveStack(ctx context.Context, bottom, top int) error {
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
	if err := s.settle(ctx); err != nil {
		return err
	}
	if boil, err := s.readFile(ctx, s.repo.Pull(bottom).Head, "boil.sh"); err != nil {
		return err
	} else if !strings.Contains(boil, "100 C") {
		return fmt.Errorf("the repair did not go to pull request %d", bottom)
	}
	s.say("\nThe watch has merged pull requests %d and %d.", bottom, top)
	return s.graph(ctx, "at the end")
}
