// Package metrics tells Prometheus how a server does. Anyone may ask, so no
// label names a repository or a person, and each has a fixed set of values.
// It is a part of the program, and no API.
package metrics

import (
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/agentharness/agent-harness/chain/graph"
	"github.com/agentharness/agent-harness/chain/watch"
	"github.com/agentharness/agent-harness/internal/run"
)

// scrapesAtOnce keeps a flood of scrapes from taking the database's connections.
const scrapesAtOnce = 4

// The outcomes of a restack. One that covers several chains has the first that fits any of them.
const (
	failed    = "failed"
	stopped   = "stopped"
	moved     = "moved"
	unchanged = "unchanged"
)

// Work times what this server does. It is safe for concurrent use.
type Work struct {
	restacks, runs *prometheus.HistogramVec
	repairs        *prometheus.CounterVec
}

// NewWork starts each series at zero, since Prometheus sees no increase in one that begins at one.
func NewWork(kinds []run.Kind) *Work {
	w := &Work{
		restacks: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name:    "harness_restack_duration_seconds",
			Help:    "How long this server took to look at a repository's chains and restack them.",
			Buckets: []float64{0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300},
		}, []string{"outcome"}),
		runs: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name:    "harness_run_duration_seconds",
			Help:    "The time from command to end, waiting included, of the runs whose end this server reported.",
			Buckets: []float64{10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 14400},
		}, []string{"kind", "outcome"}),
		repairs: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "harness_repairs_total",
			Help: "The repairs of watched pull requests whose end this server saw.",
		}, []string{"cause", "outcome"}),
	}
	for _, cause := range watch.Causes {
		for _, outcome := range watch.Outcomes {
			w.repairs.WithLabelValues(string(cause), string(outcome))
		}
	}
	for _, outcome := range []string{failed, stopped, moved, unchanged} {
		w.restacks.WithLabelValues(outcome)
	}
	for _, kind := range kinds {
		for _, state := range []run.State{run.Done, run.Blocked, run.Cancelled} {
			w.runs.WithLabelValues(string(kind), string(state))
		}
	}
	return w
}

// Restacked counts one restack, by the plans that it applied.
func (w *Work) Restacked(took time.Duration, applied []*graph.Plan, err error) {
	w.restacks.WithLabelValues(outcomeOf(applied, err)).Observe(took.Seconds())
}

func outcomeOf(applied []*graph.Plan, err error) string {
	var steps []*graph.Step
	for _, plan := range applied {
		steps = append(steps, plan.Steps...)
	}
	switch {
	case err != nil:
		return failed
	case slices.ContainsFunc(steps, needsPerson):
		return stopped
	case slices.ContainsFunc(steps, func(s *graph.Step) bool { return s.Move != nil || s.Retarget != "" }):
		return moved
	}
	return unchanged
}

// needsPerson leaves out what the bot leaves alone on purpose, and what only waits.
func needsPerson(s *graph.Step) bool {
	return s.Verdict.Stops() && !slices.Contains([]graph.Verdict{s.Hold, graph.Waiting, graph.Deferred}, s.Verdict)
}

// RunEnded counts one run.
func (w *Work) RunEnded(r *run.Run) {
	// The two times may come from the clocks of two servers.
	w.runs.WithLabelValues(string(r.Kind), string(r.State)).Observe(max(0, r.EndedAt.Sub(r.CreatedAt).Seconds()))
}

// Repaired counts one repair.
func (w *Work) Repaired(cause watch.Cause, outcome watch.Outcome) {
	w.repairs.WithLabelValues(string(cause), string(outcome)).Inc()
}

// Handler answers scrapes until ctx ends, and logs to its logger.
func Handler(ctx context.Context, work *Work, state State) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(work.restacks, work.runs, work.repairs, stateCollector{ctx, state},
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: scrapesAtOnce})
}
