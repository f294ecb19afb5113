package running

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/test/story"
)

// A description becomes a squashed commit's message, and GitLab closes issues from its code spans too.
func TestATasksTitleOrdersNothingFromACommitOrADescription(t *testing.T) {
	const folder, title = "specs/001-shelf#9", "Count them, fixes #8 [skip ci] @writer"
	s := story.OnGitHub(t)
	s.MostlyDiligent()
	s.OnMain("add the spec", folder+"/tasks.md", "- [ ] T003 "+title+"\n- [ ] T004 Dust them\n")
	s.Grow("A", "main")

	s.Says(s.Say("A", "/harness run T003 --stack"), "Done")
	branch := s.Opened()[0]
	s.Says(s.Say(branch, "/harness done T004"), "Pushed")

	for _, text := range []string{s.OnForge("log", "--format=%B", "A.."+branch), s.Pull(branch).Title + s.Pull(branch).Body} {
		require.NotRegexp(t, `#[89]|\[skip ci]|\[ci skip]|@writer`, text)
		require.Contains(t, text, "Count them, fixes #\u20608 [\u2060skip ci] @\u2060writer")
	}
}
