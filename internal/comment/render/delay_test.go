package render

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/datadir"
)

func TestADelayDoesNotNameTheDataFolder(t *testing.T) {
	for _, data := range []datadir.Dir{"/data", "/home/me/the bot's data"} {
		for cause, want := range map[string]string{
			"open " + data.Bundle("j") + ": no space left on device":                    "open <data>/bundles/j.bundle: no space left on device",
			"git fetch: fatal: not a git repository: '" + data.Mirror("github-1") + "'": "git fetch: fatal: not a git repository: '<data>/mirrors/github-1.git'",
			data.Database() + "-wal: disk I/O error":                                    "<data>/harness.db-wal: disk I/O error",
			"GET /repos/team/shelf/pulls: 502 from https://forge/team/mirrors":          "GET /repos/team/shelf/pulls: 502 from https://forge/team/mirrors",
		} {
			require.Contains(t, Delayed("This run", errors.New(cause)), Block(want))
		}
	}
}
