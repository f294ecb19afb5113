package serving

import (
	"database/sql"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/datadir"
	"github.com/agentharness/agent-harness/internal/store"
	"github.com/agentharness/agent-harness/internal/test/standin"
	"github.com/agentharness/agent-harness/internal/test/story"
)

// openDatabase opens the SQLite file of a server that is running.
func openDatabase(s *story.Story) *sql.DB {
	db, err := sql.Open("sqlite", datadir.Dir(s.Settings.DataDir).Database()+"?_pragma=busy_timeout(60000)")
	s.Must(err)
	s.T.Cleanup(func() { s.Must(db.Close()) })
	return db
}

// The lease changes hands while the forge holds the restack's first write, as it would during a pause.
func TestAPassThatLostItsLeaseWritesNothingMore(t *testing.T) {
	t.Parallel()
	for next, moving := range map[string][]string{"a status": {"B", "C"}, "the push": {"B"}} {
		t.Run(next, func(t *testing.T) {
			s := story.OnGitHub(t)
			base := "main"
			for _, branch := range append([]string{"A"}, moving...) {
				s.Grow(branch, base)
				base = branch
			}
			s.On("A")
			s.Commit("a3", "a3", "a3\n")
			s.Push("A")
			s.Settle()

			db := openDatabase(s)
			s.Forge.Inject(standin.Fault{Method: http.MethodPost, Path: "/statuses/", Before: func() {
				_, err := db.ExecContext(t.Context(), `UPDATE repos SET lease_holder = 'another', lease_until = lease_until + 3600000`)
				assert.NoError(t, err)
				s.Forge.ClearLogs()
			}})
			s.Comment("B", "/harness restack")
			s.Until("the pass has ended", func() bool { return strings.Contains(s.Log.String(), "A pass failed") })
			s.Says(s.Log.String(), store.ErrLeaseLost.Error())
			writes := slices.DeleteFunc(s.Forge.Requests(), func(r standin.Request) bool { return r.Method == http.MethodGet })
			require.LessOrEqual(t, len(writes), 1, "only the one that was under way: %v", writes)
			require.Empty(t, s.Forge.Pushes())
		})
	}
}
