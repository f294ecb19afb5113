package demo

import (
	"context"

	"github.com/agentharness/agent-harness/internal/test/standin"
)

// fillPages gives the pages one of each thing that they can show.
func (s *show) fillPages(ctx context.Context, adminToken string) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	s.say("\n== For the pages, another repository gets a forked chain, a conflict and three runs")
	if err := s.createRepo(ctx, "team/ledger", ledgerTrunk); err != nil {
		return err
	}
	pulls, err := s.openPulls(ledgerPulls)
	if err := s.settle(ctx, err); err != nil {
		return err
	}
	_, err = s.repo.Commit(s.writer, ledgerRival)
	if err := s.settle(ctx, err, s.repo.Merge(s.writer, pulls[ratesBranch], standin.Squash)); err != nil {
		return err
	}
	err = s.settle(ctx, s.comment(pulls[totalsBranch], "/harness run T004\n"+wantTotals), s.comment(pulls[exportBranch], "/harness run T006\n"+wantExport))
	if err != nil {
		return err
	}
	if err := s.comment(pulls[reportBranch], "/harness run T005\n"+wantReport); err != nil {
		return err
	}
	s.say("\nThe last run takes a few minutes, so that you can watch it. The pages stay up until you press Ctrl-C:\n\n  %s/#token=%s\n", s.server.URL, adminToken)
	return nil
}
