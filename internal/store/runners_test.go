package store

import (
	"context"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/run/job"
)

func aRunnerThatHangsUpIsSoonGone(p *place) {
	s, claim := p.open("a"), job.Claim{Runner: "r"}
	staysPresent := func() bool {
		runners, err := s.RunnerEntries(p.Context(), 1)
		p.must(err)
		return runners[0].PresentAt(time.Now().Add(reclaimGrace))
	}
	p.must(s.NoteRunner(p.Context(), claim, false))
	request, hangUp := context.WithCancel(p.Context())
	hangUp()
	_, _ = s.Claim(request, claim, false, request.Done()) // nobody is left to hear the answer
	require.False(p, staysPresent())
	p.must(s.NoteRunner(p.Context(), claim, false))
	require.True(p, staysPresent())

	p.queueJob(p.lease(s, 1), "waiting")
	claim.Capabilities.NoSandbox = &job.Lack{Cause: "it has none"}
	lease, err := s.Claim(p.Context(), claim, false, nil)
	p.must(err)
	require.Nil(p, lease, "a runner with no sandbox gets no job")
}

// A runner's name ends in its labels, of which it may have many.
func aRunnerWithALongNameShowsAsBusy(p *place) {
	s, claim := p.open("a"), job.Claim{Runner: "host/" + strings.Repeat("label,", maxRunnerName)}
	p.queueJob(p.lease(s, 1), "j")
	p.must(s.NoteRunner(p.Context(), claim, false))
	_, err := s.Claim(p.Context(), claim, false, nil)
	p.must(err)
	runners, err := s.RunnerEntries(p.Context(), 1)
	p.must(err)
	require.Equal(p, 1, runners[0].Jobs)
	require.True(p, runners[0].PresentAt(time.Now().Add(time.Hour)))
}
