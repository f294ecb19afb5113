package web

import (
	"bytes"
	"context"
	"mime"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/agentharness/agent-harness/internal/lib/excerpt"
	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/job"
	"github.com/agentharness/agent-harness/internal/store"
)

const (
	// liveLogBytes is how much of the end of its log a running job shows.
	liveLogBytes = 3 << 10
	listedTasks  = 300
)

// downloads has the ending of each stream's file.
var downloads = map[job.Stream]string{job.Log: ".log", job.Recording: ".jsonl"}

type runPage struct {
	runLine
	Phases []phaseCard
	// Parts are the run's jobs. The steps are those of one.
	Parts   []part
	Stages  []*stage
	LogEnd  string
	LogSize string
	// RecordingSize is empty, like LogSize, if there is nothing to download.
	RecordingSize string
	// SignIn is set if the page is only a summary, and leads to the rest.
	SignIn string
}

type phaseCard struct {
	run.Phase
	Lines    []taskLine
	Unlisted int
}

type taskLine struct {
	run.Task
	mark
}

type part struct {
	Number int
	Label  string
	Shown  bool
}

func (s *Site) run(x *exchange) error {
	entry, traces, err := s.findRun(x)
	if entry == nil || err != nil {
		return err
	}
	var refresh, fresh time.Duration
	if entry.State == run.Active || !entry.Reported {
		refresh, fresh = time.Second, privacyCacheTime
	}
	whole := s.seesAll(x, entry, fresh)
	if !whole {
		*entry = summaryOf(*entry)
	}
	line := x.runLines([]store.RunEntry{*entry}, true)[0]
	p := page[runPage]{Title: line.Status() + ": " + line.Title(), Refresh: refresh, Content: runPage{runLine: line, Phases: phaseCards(line)}}
	if len(traces) > 0 {
		asked, _ := strconv.Atoi(x.FormValue("part"))
		if asked < 1 || asked > len(traces) {
			asked = len(traces)
		}
		if err := s.addTraces(x.Context(), &p.Content, traces, asked); err != nil {
			return err
		}
	}
	if !whole {
		p.Content.summarise()
		p.Content.SignIn = x.signInLink()
	}
	return show(x, http.StatusOK, "run", p)
}

func phaseCards(r runLine) (cards []phaseCard) {
	room := listedTasks
	for i := range r.Phases {
		phase := &r.Phases[i]
		tasks := phase.Tasks
		if phase == r.Current() {
			tasks = phase.With(r.Progress.Tasks)
		}
		card := phaseCard{Phase: *phase, Unlisted: max(0, len(tasks)-room)}
		for _, task := range tasks[:len(tasks)-card.Unlisted] {
			card.Lines = append(card.Lines, taskLine{task, runTaskMark(task, phase.Published, r.Active())})
		}
		cards, room = append(cards, card), room-len(card.Lines)
	}
	return cards
}

func runTaskMark(task run.Task, published, active bool) mark {
	switch {
	case published:
		return mark{good, "Done"}
	case task.Outcome == "":
		return mark{idle, "Not begun"}
	case task.Finished():
		return mark{waiting, "Written, not yet accepted"}
	case active:
		return mark{busy, "In progress"}
	}
	return mark{bad, "Unfinished"}
}

// addTraces takes the number of the part to show, from 1.
func (s *Site) addTraces(ctx context.Context, p *runPage, traces []store.Trace, shown int) (err error) {
	for i, trace := range traces {
		p.Parts = append(p.Parts, part{Number: i + 1, Label: partLabel(p.Run, trace, i+1), Shown: i+1 == shown})
	}
	p.LogSize, err = s.sizeOf(ctx, traces, job.Log)
	if err != nil {
		return err
	}
	p.RecordingSize, err = s.sizeOf(ctx, traces, job.Recording)
	if err != nil {
		return err
	}
	trace := traces[shown-1]
	var steps bytes.Buffer
	if err := s.Store.CopyStream(ctx, &steps, trace.ID, job.Steps, 0); err != nil {
		return err
	}
	running := shown == len(traces) && trace.Job == p.Job && p.JobState == store.Running
	p.Stages = timeline(steps.Bytes(), running, time.Now())
	if running {
		p.LogEnd, err = s.logEnd(ctx, trace)
	}
	return err
}

func partLabel(r *run.Run, trace store.Trace, number int) string {
	label := "Job " + strconv.Itoa(number)
	for i, phase := range r.Phases {
		isOwn := slices.ContainsFunc(phase.Sessions, func(s run.Session) bool { return s.Job == trace.Job })
		if phase.Name != "" && len(r.Phases) > 1 && (isOwn || trace.Job == r.Job && &r.Phases[i] == r.Current()) {
			return label + ": " + excerpt.Start(phase.Name, 30)
		}
	}
	return label
}

func (s *Site) sizeOf(ctx context.Context, traces []store.Trace, stream job.Stream) (string, error) {
	total := 0
	for _, trace := range traces {
		size, err := s.Store.StreamSize(ctx, trace.ID, stream)
		if err != nil {
			return "", err
		}
		total += size
	}
	if total == 0 {
		return "", nil
	}
	return humanize.Bytes(uint64(total)), nil
}

func (s *Site) logEnd(ctx context.Context, trace store.Trace) (string, error) {
	size, err := s.Store.StreamSize(ctx, trace.ID, job.Log)
	if err != nil {
		return "", err
	}
	var end strings.Builder
	err = s.Store.CopyStream(ctx, &end, trace.ID, job.Log, max(0, size-liveLogBytes))
	return strings.TrimSpace(strings.ToValidUTF8(end.String(), "")), err
}

// download sends one stream of all the run's jobs, in order.
func (s *Site) download(x *exchange) error {
	entry, traces, err := s.findRun(x)
	if entry == nil || err != nil {
		return err
	}
	stream := job.Stream(x.PathValue("stream"))
	if downloads[stream] == "" || len(traces) == 0 {
		return x.showNotice(http.StatusNotFound, notice{Heading: "Nothing to download", Text: "A run has a log and a recording from when a runner takes it, for up to 30 days."})
	}
	if !s.seesAll(x, entry, 0) {
		return s.askForToken(x, signInForm{Next: x.URL.Path})
	}
	x.setHeader("Content-Type", "text/plain; charset=utf-8")
	x.setHeader("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": "run-" + entry.ID + downloads[stream]}))
	for _, trace := range traces {
		if s.Store.CopyStream(x.Context(), x.ResponseWriter, trace.ID, stream, 0) != nil {
			panic(http.ErrAbortHandler) // so that a part is not taken for the whole
		}
	}
	return nil
}
