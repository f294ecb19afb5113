// Package ongitea has the stories whose forge is a real Gitea.
package ongitea

import (
	"testing"

	"github.com/agentharness/agent-harness/internal/test/story"
)

func TestMain(m *testing.M) { story.Main(m) }
