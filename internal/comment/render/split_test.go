package render

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/chain/split"
)

func TestNoTitleMakesAPartADraft(t *testing.T) {
	for title, want := range map[string]string{
		"WIP: tables":                "tables",
		"draft: [WIP] (Draft)tables": "tables",
		"WIP:":                       "Changes on big--db",
		"Drafts: wipe them":          "Drafts: wipe them",
		"Keep the WIP: prefix":       "Keep the WIP: prefix",
	} {
		require.Equal(t, want, SplitTitle(split.Part{Branch: "big--db", Title: title}))
	}
}
