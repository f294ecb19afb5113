package web

import (
	"errors"
	"net/http"
	"time"

	"github.com/agentharness/agent-harness/app/health"
	"github.com/agentharness/agent-harness/internal/store"
)

const (
	listedQueue    = 30
	listedFailures = 10
	listedRuns     = 8
	// recently is how long a blocked run is taken to wait for a person.
	recently = 7 * 24 * time.Hour
)

type overview struct {
	health.Report
	Warnings []warningLine
	// Unfinished is set while the App that the set-up page made has no repository.
	Unfinished bool

	store.Tally
	DailyTokens            int64
	Queue, Blocked, Recent []runLine
	Troubles               shortList[trouble]
	Repos                  shortList[repoLine]
	Runners                shortList[runnerLine]
	RunnersOnline          int
	Forges                 []health.ForgeState
}

// shortList is the start of a list, with the length of the whole.
type shortList[T any] struct {
	Listed []T
	Total  int
}

func first[T any](n int, all []T) shortList[T] { return shortList[T]{all[:min(len(all), n)], len(all)} }

func (s shortList[T]) Unlisted() int { return s.Total - len(s.Listed) }

func (o overview) Waiting() int { return max(0, o.Active-o.Working) }

func (o overview) Unlisted() int { return max(0, o.Active-len(o.Queue)) }

func (s *Site) overview(x *exchange) error {
	ctx := x.Context()
	var facts health.Facts
	var queue, blocked, recent []store.RunEntry
	var errs [4]error
	facts, errs[0] = s.facts(ctx)
	queue, errs[1] = s.Store.ActiveRuns(ctx, listedQueue)
	blocked, errs[2] = s.Store.BlockedRuns(ctx, time.Now().Add(-recently), listedFailures)
	recent, errs[3] = s.Store.EndedRuns(ctx, listedRuns)
	if err := errors.Join(errs[:]...); err != nil {
		return err
	}
	s.Server.NoteViewer()
	report, repos := health.Assess(facts), listedRepos
	if x.FormValue("repos") == "all" {
		repos = len(facts.Repos)
	}
	p := page[overview]{Title: "Overview", Refresh: 3 * time.Second, Content: overview{
		Report: report, Warnings: x.warningLines(report.Warnings), Unfinished: s.Server.Status().App != nil && len(facts.Repos) == 0,
		Tally: facts.Tally, DailyTokens: s.DailyTokens,
		Queue: x.runLines(queue, true), Blocked: x.runLines(blocked, true), Recent: x.runLines(recent, true),
		Troubles: first(listedFailures, x.troubles(facts)), Repos: first(repos, x.repoLines(facts)),
		Runners: first(listedRunners, runnerLines(facts)), RunnersOnline: len(facts.PresentRunners()), Forges: facts.Forges(),
	}}
	if report.Warnings != nil {
		p.Title = report.Level.Headline() // so that a tab in the background tells too
	}
	return show(x, http.StatusOK, "overview", p)
}
