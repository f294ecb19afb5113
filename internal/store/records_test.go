package store

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"github.com/agentharness/agent-harness/chain/graph"
	"github.com/agentharness/agent-harness/chain/land"
	"github.com/agentharness/agent-harness/chain/watch"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/repository/summary"
	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/job"
	"github.com/agentharness/agent-harness/internal/spec/mission"
	"github.com/agentharness/agent-harness/internal/test/reference"
)

// records has today's type for each column of JSON.
var records = map[string]reflect.Type{
	"repos.sweep_cursor": reflect.TypeFor[Cursor](), "events.payload": reflect.TypeFor[forge.Event](), "pulls.record": reflect.TypeFor[graph.PR](),
	"runs.record": reflect.TypeFor[run.Run](), "landings.record": reflect.TypeFor[land.Landing](), "gates.record": reflect.TypeFor[mission.Gate](),
	"jobs.payload": reflect.TypeFor[job.Job](), "jobs.progress": reflect.TypeFor[job.Progress](), "jobs.result": reflect.TypeFor[job.Result](),
	"watches.record":     reflect.TypeFor[watch.Watch](),
	"jobs.checkpoint":    reflect.TypeFor[job.Checkpoint](),
	"repo_pages.summary": reflect.TypeFor[summary.Summary](), "repo_pages.trees": reflect.TypeFor[[]summary.Tree](),
	"runner_visits.means": reflect.TypeFor[job.Capabilities](), "server_visits.record": reflect.TypeFor[summary.Server](),
	"repo_specs.record": reflect.TypeFor[summary.Spec](), "repo_specs.phases": reflect.TypeFor[[]summary.Phase](),
}

// decodeStrictly fails for a field that the type no longer has.
func decodeStrictly(text string, as reflect.Type) error {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	return decoder.Decode(reflect.New(as).Interface())
}

func TestReferenceOfStoredRecords(t *testing.T) {
	var entries []string
	for column, record := range records {
		entries = append(entries, reference.StoredFields(column, record)...)
	}
	reference.Promised(t, "records", entries)
}
