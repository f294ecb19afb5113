// Package stacking has the stories of stacks, landing, split, fix and resolve.
package stacking

import (
	"testing"

	"github.com/agentharness/agent-harness/internal/test/story"
)

func TestMain(m *testing.M) { story.Main(m) }
