package app

import (
	"context"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/config"
)

func TestSettingsThatWouldMisleadStopTheStart(t *testing.T) {
	t.Chdir(t.TempDir())
	stopped, stop := context.WithCancel(t.Context())
	stop()
	repos := func(glob string) func(*config.Server) {
		return func(s *config.Server) { s.Repos = []string{glob} }
	}
	for want, spoil := range map[string]func(*config.Server){
		"HARNESS_LISTEN is empty":         func(s *config.Server) { s.Listen = "" },
		"HARNESS_DATA_DIR is empty":       func(s *config.Server) { s.DataDir = "" },
		"no shell has expanded its ~":     func(s *config.Server) { s.DataDir = "~/data" },
		`"\"team/*\"" is not of the form`: repos(`"team/*"`),
		`"'team/*'" is not of the form`:   repos(`'team/*'`),
		`"team/*/" is not of the form`:    repos("team/*/"),
		`"/team/*" is not of the form`:    repos("/team/*"),
		`"team/" is not of the form`:      repos("team/"),
	} {
		t.Run(want, func(t *testing.T) {
			settings := config.Server{Listen: "127.0.0.1:0", DataDir: "data", SweepInterval: time.Hour}
			spoil(&settings)
			_, err := Start(stopped, settings)
			require.ErrorContains(t, err, want)
			made, err := os.ReadDir(".")
			require.NoError(t, err)
			require.Empty(t, made)
		})
	}
}
