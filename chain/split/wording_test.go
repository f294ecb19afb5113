package split

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/forge"
)

func TestNoTitleMakesAPartADraft(t *testing.T) {
	for title, want := range map[string]string{
		"WIP: tables":                "tables",
		"draft: [WIP] (Draft)tables": "tables",
		"WIP:":                       "Changes on big--db",
		"Drafts: wipe them":          "Drafts: wipe them",
		"Keep the WIP: prefix":       "Keep the WIP: prefix",
	} {
		require.Equal(t, want, pullTitle(Part{Branch: "big--db", Title: title}))
	}
}

func TestAProposalIsFoundAgainInItsComment(t *testing.T) {
	g := Grouping{Head: "abcd", Parts: []Part{{Branch: "x", Title: "``` @all", Commits: []Commit{{ID: "abcd", Subject: "````"}}}}}
	assert.Equal(t, g.Text(), ProposalIn(Proposal(g)))
	assert.Equal(t, g.Text(), strings.ReplaceAll(ProposalIn(strings.ReplaceAll(Proposal(g), "\n", "\r\n")), "\r", ""))
}

func TestASplitsDescriptionClosesNothingButLinksToTheOriginal(t *testing.T) {
	body := pullBody(forge.Pull{Link: "#7"}, Part{Commits: []Commit{{Subject: "fixes #1"}}}, 1, 2)
	require.Equal(t, "Part 1 of 2, split from #7.\n\n- `fixes #\u20601`", body)
}
