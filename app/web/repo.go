package web

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"time"

	"github.com/agentharness/agent-harness/app/health"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/repository/summary"
	"github.com/agentharness/agent-harness/internal/spec/tasklist"
	"github.com/agentharness/agent-harness/internal/store"
)

const (
	runsPerPage = 20
	// inlineTasks bounds the tasks that come with the page. The other specs are a link away.
	inlineTasks = 200
	// scanEvery is how often the specs are read again while someone looks at them.
	scanEvery = time.Minute
)

type repoPage struct {
	store.RepoEntry
	Faults        []health.Fault
	Chains, Alone []summary.Tree
	Undrawn       int
	Specs         []specCard
	Runs          []runLine
	// Newer and Older are numbers of pages of runs, or 0.
	Newer, Older int
}

type specCard struct {
	summary.Spec
	Open bool
}

func (c specCard) Finished() bool { return c.Counts.Completed == c.Counts.Total }

func (s *Site) repo(x *exchange) error {
	ctx := x.Context()
	key, _ := strconv.ParseInt(x.PathValue("key"), 10, 32)
	entry, err := s.Store.RepoEntry(ctx, key)
	if err != nil {
		return err
	} else if entry == nil {
		return x.showNotice(http.StatusNotFound, notice{Heading: "No such repository", Text: "This server has not heard of it."})
	}
	number, _ := strconv.ParseInt(x.FormValue("page"), 10, 24)
	p := repoPage{RepoEntry: *entry, Undrawn: entry.Summary.Open, Newer: max(0, int(number)-1)}
	var trees []summary.Tree
	var runs []store.RunEntry
	var facts health.Facts
	var errs [5]error
	trees, errs[0] = s.Store.Trees(ctx, key)
	runs, errs[1] = s.Store.RepoRuns(ctx, key, p.Newer*runsPerPage, runsPerPage+1)
	p.Specs, errs[2] = s.specCards(ctx, key, x.FormValue("spec"))
	facts, errs[3] = s.serverFacts(ctx)
	if !entry.SpecScan.Asked && time.Since(entry.SpecScan.ReadAt) > scanEvery {
		errs[4] = s.Store.WakeForSpecScan(ctx, key)
	}
	if err := errors.Join(errs[:]...); err != nil {
		return err
	}
	for _, tree := range trees {
		p.Undrawn -= tree.Size
		if tree.Chained {
			p.Chains = append(p.Chains, tree)
		} else {
			p.Alone = append(p.Alone, tree)
		}
	}
	if len(runs) > runsPerPage {
		runs, p.Older = runs[:runsPerPage], p.Newer+2
	}
	p.Runs, p.Faults, p.SpecScan.Fault = x.runLines(runs, false), facts.Faults(*entry), s.Secrets.Cause(p.SpecScan.Fault)
	return show(x, http.StatusOK, "repo", page[repoPage]{Title: entry.Name, Refresh: 3 * time.Second, Content: p})
}

// specCards puts unfinished specs first. It opens the one that was asked for, or else the first of those.
func (s *Site) specCards(ctx context.Context, repo int64, asked string) ([]specCard, error) {
	specs, err := s.Store.Specs(ctx, repo)
	if err != nil {
		return nil, err
	}
	var cards, finished []specCard
	for _, spec := range specs {
		if card := (specCard{Spec: spec}); card.Finished() && spec.Fault == "" {
			finished = append(finished, card)
		} else {
			cards = append(cards, card)
		}
	}
	if asked == "" && cards != nil {
		asked = cards[0].Path
	}
	cards = append(cards, finished...)
	room := inlineTasks
	for i := range cards {
		card := &cards[i]
		card.Open = card.Path == asked
		room -= card.Counts.Total + card.Counts.Skipped + card.Counts.Optional + 1
		if room >= 0 || card.Open {
			card.Phases, err = s.Store.Phases(ctx, repo, card.Path)
			if err != nil {
				return nil, err
			}
		}
	}
	return cards, nil
}

func pullTone(p *summary.Pull) tone {
	switch {
	case p.Health == forge.Failure:
		return bad
	case p.Health == forge.Pending:
		return waiting
	case p.Health == forge.Success:
		return good
	case p.State == string(forge.Merged):
		return merged
	case p.State == string(forge.Closed):
		return dropped
	}
	return idle
}

// mark is a state as an icon, and in words for those who do not see that.
type mark struct {
	Tone  tone
	Words string
}

var taskMarks = map[tasklist.Status]mark{
	tasklist.Pending:    {idle, "Pending"},
	tasklist.InProgress: {waiting, "In progress"},
	tasklist.Completed:  {good, "Completed"},
	tasklist.Blocked:    {bad, "Blocked"},
	tasklist.Skipped:    {dropped, "Skipped"},
}

func taskMark(status tasklist.Status) mark { return taskMarks[status] }
