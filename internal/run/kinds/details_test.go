package kinds

import (
	"reflect"
	"slices"
	"testing"

	"github.com/agentharness/agent-harness/internal/test/reference"
)

func TestReferenceOfStoredDetails(t *testing.T) {
	reference.Promised(t, "run-details", slices.Concat(
		reference.StoredFields("feature", reflect.TypeFor[featureDetails]()),
		reference.StoredFields("fix", reflect.TypeFor[fixDetails]()),
		reference.StoredFields("resolve", reflect.TypeFor[resolution]())))
}
