package kinds

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/agentharness/agent-harness/internal/forge"
)

func TestTheLinesOfAThreadAreNamed(t *testing.T) {
	for want, lines := range map[string]forge.Lines{
		"the whole pull request": {},
		"`a.go`":                 {Path: "a.go"},
		"`a.go:7`":               {Path: "a.go", First: 7, Last: 7},
		"`a.go:3-7`, as it was before this pull request": {Path: "a.go", First: 3, Last: 7, Old: true},
	} {
		assert.Equal(t, want, linesNamed(lines))
	}
}
