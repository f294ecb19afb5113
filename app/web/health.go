package web

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"time"

	"github.com/agentharness/agent-harness/app/health"
	"github.com/agentharness/agent-harness/internal/repository/summary"
	"github.com/agentharness/agent-harness/internal/store"
)

// serverFacts has only the facts about the servers and their settings.
func (s *Site) serverFacts(ctx context.Context) (health.Facts, error) {
	others, err := s.Store.OtherServers(ctx)
	return health.Facts{Now: time.Now(), Servers: append([]summary.Server{s.Server.Status().Server}, others...),
		Scope: s.Scope, DailyTokens: s.DailyTokens, Secrets: s.Secrets}, err
}

func (s *Site) facts(ctx context.Context) (f health.Facts, err error) {
	var errs [6]error
	f, errs[0] = s.serverFacts(ctx)
	f.Repos, errs[1] = s.Store.RepoEntries(ctx)
	f.Runners, errs[2] = s.Store.RunnerEntries(ctx, store.MaxRunnersAsked)
	f.Demands, errs[3] = s.Store.Demands(ctx)
	f.Tally, errs[4] = s.Store.Tally(ctx)
	f.LastWebhooks, errs[5] = s.Store.LastWebhooks(ctx)
	return f, errors.Join(errs[:]...)
}

var levelTones = map[health.Level]tone{health.Healthy: good, health.Starting: busy, health.Impaired: warning, health.NoRuns: bad, health.Down: bad}

func levelTone(level health.Level) tone { return levelTones[level] }

// warningLine has an id that outlasts a refresh.
type warningLine struct {
	health.Warning
	ID, Href string
}

func (x *exchange) warningLines(warnings []health.Warning) (lines []warningLine) {
	for _, w := range warnings {
		digest := fnv.New32()
		fmt.Fprint(digest, w.Title)
		line := warningLine{Warning: w, ID: fmt.Sprintf("warning-%x", digest.Sum32())}
		if w.Repo != 0 {
			line.ID, line.Href = fmt.Sprint("warning-repo-", w.Repo), x.repoLink(w.Repo)
		}
		lines = append(lines, line)
	}
	return lines
}
