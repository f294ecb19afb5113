// Package bench has the benchmarks of the whole product.
package bench

import (
	"testing"

	"github.com/agentharness/agent-harness/internal/test/story"
)

func TestMain(m *testing.M) { story.Main(m) }
