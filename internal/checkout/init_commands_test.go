package checkout

import (
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/config"
)

func TestInitProposesCommandsFromTheFiles(t *testing.T) {
	const tested, untested = `{"scripts": {"test": "vitest"}}`, `{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}`
	for want, files := range map[string]map[string]string{
		"":                                  {"Makefile": "build:\n"},
		"verify: make test":                 {"Makefile": "build:\ntest: build\n"},
		"install: npm ci|verify: npm test":  {"package.json": "\ufeff" + tested, "package-lock.json": ""},
		"install: npm ci|verify: make test": {"package.json": untested, "package-lock.json": "", "Makefile": "test:\n"},
		"install: go mod download && pnpm install --frozen-lockfile|verify:|  - go test ./...|  - pnpm test": {"go.mod": "", "package.json": tested, "pnpm-lock.yaml": ""},
	} {
		root := fstest.MapFS{}
		for name, text := range files {
			root[name] = &fstest.MapFile{Data: []byte(text)}
		}
		assert.Equal(t, want, strings.Join(proposeCommands(root).lines(), "|"))
	}
}

func TestEachProposalReadsBackAsItsCommands(t *testing.T) {
	for _, language := range toolchains {
		for _, tools := range language {
			lines := Proposal{Install: tools.install, Verify: []string{tools.verify}}.lines()
			settings, err := config.ParseRepo([]byte("run:\n  " + strings.Join(lines, "\n  ")))
			require.NoError(t, err)
			assert.Equal(t, []string{tools.install, tools.verify}, []string{settings.Run.Install.Command, settings.Run.Verify[0].Command})
		}
	}
}
