package metrics

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/rs/zerolog"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/store"
)

// databaseTimeout is under Prometheus's usual 10 s, so that a database that hangs is reported as down.
const databaseTimeout = 5 * time.Second

// State is what is read anew at each scrape.
type State struct {
	Store      *store.Store
	RateLimits func() map[forge.Kind]forge.RateLimit
}

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, labels, nil)
}

var (
	databaseUp    = describe("harness_database_up", "1 if the database answered this scrape. At 0, the figures from it are left out.")
	queueLength   = describe("harness_queue_length", "Jobs that wait for a runner. From the database.")
	queueAge      = describe("harness_queue_age_seconds", "How long the oldest of the queued jobs has waited, or 0. From the database.")
	jobsRunning   = describe("harness_jobs_running", "Jobs that a runner has. From the database.")
	eventsPending = describe("harness_events_pending", "Commands and other events that are stored and not yet handled. From the database.")
	eventsAge     = describe("harness_events_age_seconds", "How long the oldest of the pending events has waited, or 0. From the database.")
	repos         = describe("harness_repositories", "Repositories that the bot knows. From the database.")
	reposFailing  = describe("harness_repositories_failing", "Repositories whose last pass failed. From the database.")
	tokens        = describe("harness_tokens_total", "Model tokens that all runs have used. From the database.")
	tokensToday   = describe("harness_tokens_today", "Model tokens used since midnight UTC, which HARNESS_DAILY_TOKENS caps. From the database.")
	rateRemaining = describe("harness_rate_limit_remaining", "Requests that the forge still allows, for the installation or account that has the fewest. Absent until a reply states a limit.", "forge")
	rateLimit     = describe("harness_rate_limit", "The whole limit of that installation or account.", "forge")
)

type stateCollector struct {
	ctx context.Context // Collect is given none
	State
}

// Describe sends nothing, which tells the registry that a scrape may lack any of the figures.
func (stateCollector) Describe(chan<- *prometheus.Desc) {}

func (c stateCollector) Collect(out chan<- prometheus.Metric) {
	gauge := func(desc *prometheus.Desc, value float64, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
	}
	for kind, limit := range c.RateLimits() {
		gauge(rateRemaining, float64(limit.Remaining), string(kind))
		gauge(rateLimit, float64(limit.Limit), string(kind))
	}
	ctx, stop := context.WithTimeout(c.ctx, databaseTimeout)
	defer stop()
	load, err := c.Store.Load(ctx)
	if err != nil {
		zerolog.Ctx(ctx).Debug().Err(err).Msg("Cannot read the metrics from the database")
		gauge(databaseUp, 0)
		return
	}
	gauge(databaseUp, 1)
	gauge(queueLength, float64(load.QueuedJobs))
	gauge(queueAge, age(load.OldestJob))
	gauge(jobsRunning, float64(load.RunningJobs))
	gauge(eventsPending, float64(load.PendingEvents))
	gauge(eventsAge, age(load.OldestEvent))
	gauge(repos, float64(load.Repos))
	gauge(reposFailing, float64(load.FailingRepos))
	gauge(tokensToday, float64(load.TokensToday))
	out <- prometheus.MustNewConstMetric(tokens, prometheus.CounterValue, float64(load.Tokens))
}

func age(since time.Time) float64 {
	if since.IsZero() {
		return 0
	}
	return max(0, time.Since(since).Seconds())
}
