package pass

import (
	"context"
	"time"

	"github.com/rs/zerolog"

	"github.com/agentharness/agent-harness/chain/graph"
	"github.com/agentharness/agent-harness/internal/repository"
	"github.com/agentharness/agent-harness/internal/repository/summary"
	"github.com/agentharness/agent-harness/internal/store"
)

// scanPause keeps a run that publishes in quick succession from having all specs read each time.
const scanPause = 10 * time.Second

// savePage stores what the repository's page shows. Its failure does not fail the pass.
func savePage(ctx context.Context, lease *store.Lease, repo *repository.Repository, prs graph.Graph, atWork bool) {
	totals, trees := summary.Chains(prs)
	scan, err := lease.SaveChains(ctx, totals, trees)
	switch {
	case err != nil, !scan.Asked && repo.Fetched() == nil: // specs are no reason to fetch, unless someone is looking at them
	case !atWork || time.Since(scan.ReadAt) >= scanPause:
		err = scanSpecs(ctx, lease, repo, prs, scan)
	case !scan.Asked:
		err = lease.PostponeSpecScan(ctx)
	}
	if err != nil && ctx.Err() == nil {
		zerolog.Ctx(ctx).Warn().Err(err).Msg("The repository's page cannot be brought up to date")
	}
}

func scanSpecs(ctx context.Context, lease *store.Lease, repo *repository.Repository, prs graph.Graph, last store.SpecScan) error {
	snapshot, err := repo.Snapshot(ctx)
	if err != nil {
		return lease.EndSpecScan(ctx, err)
	}
	sources, err := summary.FindSources(ctx, repo.Mirror, snapshot, prs)
	if err != nil {
		return lease.EndSpecScan(ctx, err)
	}
	if sources.Version == last.Version {
		if !last.Asked && last.Fault == "" {
			return nil
		}
		return lease.EndSpecScan(ctx, nil)
	}
	specs, err := sources.Specs(ctx)
	if err != nil {
		return lease.EndSpecScan(ctx, err)
	}
	return lease.SaveSpecs(ctx, sources.Version, specs)
}
