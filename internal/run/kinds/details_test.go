package kinds

import (
	"reflect"
	"slices"
	"testing"

	"github.com/agentharness/agent-harness/internal/test/reference"
)

func TestReferenceOfStoredDetails(t *testing.T) {
	reference.Promised(t, "run-details", slices.Concat(
		reference.StoredFields("feature", reflect.TypeFor[atWork]()),
		reference.StoredFields("fix", reflect.TypeFor[given]()),
		reference.StoredFields("resolve", reflect.TypeFor[resolution]())))
}
