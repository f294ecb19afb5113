package demo

import (
	"context"
	"errors"

	"github.com/agentharness/agent-harness/internal/test/standin"
)

// fillPages gives the pages one of each thing that they can show.
func (s *show) fillPages(ctx context.Context, adminToken string) (err error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	s.say("\n== For the pages, another repository gets a forked chain, a conflict and three runs")
	if err := s.createRepo("team/ledger", ledgerTrunk); err != nil {
		return err
	}
	pulls := map[string]int{}
	for _, commit := range ledgerPulls {
		if _, err := s.repo.Commit(s.writer, commit); err != nil {
			return err
		}
		pulls[commit.Branch], err = s.repo.Open(s.writer, standin.NewPull{Branch: commit.Branch, Base: commit.From})
		if err != nil {
			return err
		}
	}
	comment := func(branch, text string) error {
		_, err := s.repo.Comment(s.writer, pulls[branch], text)
		return err
	}
	settle := func() error { return Settle(ctx, s.forge, s.server) }
	for _, step := range []func() error{
		settle,
		func() error { _, err := s.repo.Commit(s.writer, ledgerRival); return err },
		func() error { return s.repo.Merge(s.writer, pulls[ratesBranch], standin.Squash) },
		settle,
		func() error {
			return errors.Join(comment(totalsBranch, "/harness run T004\n"+wantTotals), comment(exportBranch, "/harness run T006\n"+wantExport))
		},
		settle,
		func() error { return comment(reportBranch, "/harness run T005\n"+wantReport) },
	} {
		if err := step(); err != nil {
			return err
		}
	}
	s.say("\nThe last run takes a few minutes, so that you can watch it. The pages stay up until you press Ctrl-C:\n\n  %s/#token=%s\n", s.server.URL, adminToken)
	return nil
}
