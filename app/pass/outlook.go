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

// surveyPause keeps a run that publishes in quick succession from having all specs read each time.
const surveyPause = 10 * time.Second

// noteOutlook stores what the repository's page shows. Its failure does not fail the pass.
func noteOutlook(ctx context.Context, lease *store.Lease, repo *repository.Repository, prs graph.Graph, atWork bool) {
	totals, trees := summary.Chains(prs)
	survey, err := lease.SaveChains(ctx, totals, trees)
	switch {
	case err != nil, !survey.Asked && repo.Fetched() == nil: // specs are no reason to fetch, unless someone is looking at them
	case !atWork || time.Since(survey.ReadAt) >= surveyPause:
		err = surveySpecs(ctx, lease, repo, prs, survey)
	case !survey.Asked:
		err = lease.PostponeSurvey(ctx)
	}
	if err != nil && ctx.Err() == nil {
		zerolog.Ctx(ctx).Warn().Err(err).Msg("The repository's page cannot be brought up to date")
	}
}

func surveySpecs(ctx context.Context, lease *store.Lease, repo *repository.Repository, prs graph.Graph, last store.Survey) error {
	snapshot, err := repo.Snapshot(ctx)
	if err != nil {
		return lease.EndSurvey(ctx, err)
	}
	sources, err := summary.FindSources(ctx, repo.Mirror, snapshot, prs)
	if err != nil {
		return lease.EndSurvey(ctx, err)
	}
	if sources.Version == last.Version {
		if !last.Asked && last.Fault == "" {
			return nil
		}
		return lease.EndSurvey(ctx, nil)
	}
	specs, err := sources.Specs(ctx)
	if err != nil {
		return lease.EndSurvey(ctx, err)
	}
	return lease.SaveSpecs(ctx, sources.Version, specs)
}
