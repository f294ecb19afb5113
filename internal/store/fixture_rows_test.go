package store

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/comment"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/repository/summary"
	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/job"
	"github.com/agentharness/agent-harness/internal/spec"
	"github.com/agentharness/agent-harness/internal/spec/tasklist"
)

// These read the rows of each of the fixture's tables as a server does.

func (p *place) readFixture(s *Store) {
	l := p.readFixtureRepo(s)
	p.readFixtureChains(l)
	p.readFixtureRuns(l)
	p.readFixtureTraces(s)
	p.readFixturePages(s)
	p.readFixtureDated(s)
	if p.onPostgres() { // SQLite defers no wakes
		p.must(s.ApplyDeferredWakes(p.Context()))
		repos, err := s.ReposOn(p.Context(), "github")
		p.must(err)
		require.Equal(p, "team/pantry", repos[0].Name)
		require.Equal(p, 1, p.count(s, `repos WHERE wanted`))
	}
}

func (p *place) readFixtureRepo(s *Store) *Lease {
	repo, err := s.repo(p.Context(), 1)
	p.must(err)
	require.Equal(p, forge.Repo{Forge: "github", ID: 1004, Name: "team/shelf", Installation: 7}, repo.Repo)
	require.Equal(p, 8, repo.Failures)
	require.Equal(p, time.UnixMilli(1798591714005), repo.FirstContact)
	require.True(p, repo.FirstContact.Equal(repo.Cursor.Comments))
	l := &Lease{store: s, Repo: repo}

	events, err := l.Events(p.Context())
	p.must(err)
	require.Len(p, events, 1)
	require.Equal(p, "/harness status", events[0].Comment.Body)
	require.Equal(p, time.UnixMilli(1798591729989), events[0].MissedAt)
	added, err := s.AddEvents(p.Context(), repo.Repo, push("comment:1009"))
	p.must(err)
	require.False(p, added, "a command that was carried out is known")

	posted, _, err := l.Posted(p.Context(), forge.Conversation{Pull: 2}, "chain")
	p.must(err)
	require.Equal(p, comment.Posted{Conversation: forge.Conversation{Pull: 2}, Key: "chain", ID: 1011, Digest: "5f20516915aaf5ec0054f37343544497"}, posted)
	return l
}

func (p *place) readFixtureChains(l *Lease) {
	const beforeRestack = "1e1822963ca451d33504fc9584ce3363e3f9fee1"
	graph, err := l.LoadGraph(p.Context())
	p.must(err)
	require.Len(p, graph, 7)
	require.Equal(p, forge.Merged, graph[1].State)
	require.Equal(p, 2, graph[3].Parent)
	require.Equal(p, beforeRestack, graph[2].Moved.From)
	require.Equal(p, graph[2].Head, graph[2].Moved.To)

	pins, err := l.Pins().List(p.Context())
	p.must(err)
	packs := map[string]string{}
	for _, pin := range pins {
		packs[pin.Ref] = pin.Pack
	}
	require.Len(p, packs, 5)
	var pack bytes.Buffer
	p.must(l.Pins().CopyPack(p.Context(), packs["refs/harness/undo/"+beforeRestack], &pack))
	require.Equal(p, "e26c744741dce4c5", digestOf(&pack))

	landings, err := l.RecentLandings(p.Context())
	p.must(err)
	require.Len(p, landings, 1)
	require.Equal(p, "writer", landings[0].Order.Author.Login)
	require.Equal(p, "Y", landings[0].Steps[0].Branch)
	require.True(p, landings[0].Steps[0].Merged)
}

func digestOf(data *bytes.Buffer) string { return fmt.Sprintf("%.8x", sha256.Sum256(data.Bytes())) }

func (p *place) readFixtureRuns(l *Lease) {
	blocked, err := l.BlockedRunsOf(p.Context(), forge.Conversation{Pull: 4})
	p.must(err)
	require.Len(p, blocked, 1)
	require.Equal(p, "harness/wip/4-1009", blocked[0].Kept.Branch)
	require.Equal(p, job.Usage{Tokens: 1200, Dollars: 0.02}, blocked[0].Usage)

	open, err := l.OpenRuns(p.Context())
	p.must(err)
	require.Len(p, open, 3)
	finished, running, queued := p.job(l, open[0].Job), p.job(l, open[1].Job), p.job(l, open[2].Job)
	require.Equal(p, []JobState{Finished, Running, Queued}, []JobState{finished.State, running.State, queued.State})
	require.Equal(p, "T003", finished.Tasks[0].ID)
	require.Equal(p, "55b7a7b4d493a5d582cf30c7ff8dd7e9bab27034", finished.Result.Head)
	require.Equal(p, "sleep 100", running.Progress.Activity)
	var bundle bytes.Buffer
	p.must(l.CopyBundle(p.Context(), finished, &bundle))
	require.Equal(p, "64f042fa14554f7d", digestOf(&bundle))

	const plan = "a874eed97440514b6d638872d8cd7722"
	gate, err := l.Gate(p.Context(), "specs/002-report-jars")
	p.must(err)
	require.Equal(p, []string{plan}, gate.Approved)
	require.Equal(p, 6, gate.Shown[0].Pull)
	require.Equal(p, plan, open[2].Request.Plan)

	// The askers table is only ever locked, which this does.
	require.ErrorIs(p, l.AddRuns(p.Context(), forge.User{ID: 1003}, 3, &run.Run{ID: "fourth"}), ErrTooManyRuns)
}

func (p *place) readFixtureTraces(s *Store) {
	entry, err := s.RunByKey(p.Context(), "OK32UUQQUG6SQ2FRI5LMK56CAL")
	p.must(err)
	require.Equal(p, "4-1009", entry.ID)
	require.Equal(p, OpensSummary, entry.access)
	traces, err := s.Traces(p.Context(), entry.RepoKey, entry.ID)
	p.must(err)
	require.Len(p, traces, 1)
	require.Equal(p, "server-1", traces[0].Runner)
	var log bytes.Buffer
	p.must(s.CopyStream(p.Context(), &log, traces[0].ID, job.Log, 0))
	require.Equal(p, "\n== Checking out X\n\n== Working on T002\n\n== Write T002\n\n== Stopped: needs_person\nWhich colour?\n", log.String())
}

func (p *place) readFixturePages(s *Store) {
	entry, err := s.RepoEntry(p.Context(), 1)
	p.must(err)
	require.Equal(p, summary.Summary{Open: 5, Chains: 1}, entry.Summary)
	trees, err := s.Trees(p.Context(), 1)
	p.must(err)
	require.Equal(p, "C", trees[0].Root.Children[0].Branch)
	specs, err := s.Specs(p.Context(), 1)
	p.must(err)
	require.Len(p, specs, 2)
	require.Equal(p, summary.Spec{Path: "specs/001-shelf", Name: "001-shelf", Branch: "main", Counts: spec.TaskCounts{Total: 5, Completed: 1, Pending: 4}}, specs[1])
	phases, err := s.Phases(p.Context(), 1, "specs/001-shelf")
	p.must(err)
	require.Equal(p, summary.Task{ID: "T001", Title: "Make the shelf", Status: tasklist.Completed}, phases[0].Tasks[0])

	runners, err := s.RunnerEntries(p.Context(), 10)
	p.must(err)
	require.Equal(p, []RunnerEntry{{Name: "server-1", BuiltIn: true, SeenAt: time.UnixMilli(1798591713959), Jobs: 1}}, runners)
	delivered, err := s.LastWebhooks(p.Context())
	p.must(err)
	require.Equal(p, time.UnixMilli(1798591727373), delivered["github"])
}

// readFixtureDated first moves to the present the rows that count only for a time.
func (p *place) readFixtureDated(s *Store) {
	p.exec(s, `UPDATE sessions SET expires_at = $1 WHERE expires_at = 1799801317068`, millis(time.Now().Add(day)))
	open, err := s.HasSession(p.Context(), "c7a1c11d8501d3da952005be542ff37c9d9638d39af4e0e607ecdba4062ffa23")
	p.must(err)
	require.True(p, open)

	for from, spent := "2026-12-30", int64(0); spent != 2000; { // twice at midnight
		to := today()
		p.exec(s, `UPDATE tokens SET day = $2 WHERE day = $1`, from, to)
		spent, err = tokensToday(p.Context(), s.db)
		p.must(err)
		from = to
		if to == today() {
			require.EqualValues(p, 2000, spent)
		}
	}
}
