// Package serving has the stories of the server as an operator meets it: start, intake, pages and upkeep.
package serving

import (
	"testing"

	"github.com/agentharness/agent-harness/internal/test/story"
)

func TestMain(m *testing.M) { story.Main(m) }
