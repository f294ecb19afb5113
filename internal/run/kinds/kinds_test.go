package kinds

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/run"
)

func TestAStoredRunIsReadOnlyIfItsRecipeIs(t *testing.T) {
	for _, kind := range Kinds() {
		fresh := New("1-1", kind, forge.Pull{}, run.Request{})
		require.Equal(t, Of(fresh).ReadOnly, fresh.Retry("1-2").ReadOnly, kind)
	}
	for record, readOnly := range map[string]bool{`{"kind": "ask", "readOnly": true}`: true, `{"kind": "do"}`: false, `{"kind": "newer", "readOnly": true}`: true} {
		var r run.Run
		require.NoError(t, json.Unmarshal([]byte(record), &r))
		require.Equal(t, readOnly, r.ReadOnly, record)
	}
}
