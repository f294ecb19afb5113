package config_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/agentharness/agent-harness/config"
)

const everySetting = `version: 1
branches:
  specPrefix: "design/"
  specPattern: "feat/{number}-{slug}"
  subPattern: "part/{number}-{slug}/{description}"
  mainBranch: trunk
worktrees:
  basePath: ../trees
  namePattern: "{number}-{description}"
agents:
  default: codex
  codexPath: /opt/codex
vcs:
  provider: gitea
  token: ${FORGE_TOKEN}
  apiUrl: https://git.example.com
catalyst:
  enabled: yes
  syncInterval: "90s"
chain:
  trunks: [stable, "lts/**"]
  strategy: merge
  onParentPush: true
run:
  image: node:24
  install: {command: npm ci, files: [package.json]}
  mcp: [docs]
  watch: true
  setup: npm ci
  verify:
    - paths: [./web/, "*.json"]
      command: npm test
    - go test ./...
  maxSteps: "3"
  timeout: 2h
  stall: 1m
  maxTokens: 1_000_000
  review: true
  crossCheck: false
  testPaths: [cases/]
  model: small
  protectedPaths: /deploy/
  labels: [gpu]
  trustedBots: ["lint[bot]"]
watch:
  maxRepairs: 2
  ignoreChecks: [coverage]
land:
  askerMayApprove: true
pulls:
  labels: by a bot
  reviewers: ["@lead", team/core]
commits:
  style: conventional
  signOff: true
`

func parseRepo(t *testing.T, text string) config.Repo {
	t.Helper()
	repo, err := config.ParseRepo([]byte(text))
	require.NoError(t, err)
	return repo
}

func TestRepoReadsEverySetting(t *testing.T) {
	assert.Equal(t, config.Repo{
		Version:   1,
		Branches:  config.Branches{SpecPrefix: "design/", SpecPattern: "feat/{number}-{slug}", SubPattern: "part/{number}-{slug}/{description}", MainBranch: "trunk"},
		Worktrees: config.Worktrees{BasePath: "../trees", NamePattern: "{number}-{description}"},
		Agents:    config.Agents{Default: "codex", ClaudePath: "claude", GeminiPath: "gemini", CodexPath: "/opt/codex", AiderPath: "aider"},
		VCS:       config.VCS{Provider: "gitea", Token: "${FORGE_TOKEN}", APIURL: "https://git.example.com"},
		Catalyst:  config.Catalyst{Enabled: true, SyncInterval: 90 * time.Second},
		Chain:     config.Chain{Trunks: []string{"stable", "lts/**"}, Strategy: config.Merge, OnParentPush: true},
		Run: config.Run{
			Image: "node:24", Install: config.Install{Command: "npm ci", Files: []string{"package.json"}}, MCP: []string{"docs"}, Watch: true,
			Setup:    "npm ci",
			Verify:   []config.Check{{Paths: []string{"web/**", "*.json"}, Command: "npm test"}, {Command: "go test ./..."}},
			MaxSteps: 3, Timeout: 2 * time.Hour, Stall: time.Minute, MaxTokens: 1_000_000, Review: true, Model: "small", TestPaths: []string{"cases/**"},
			ProtectedPaths: []string{"deploy/**"}, Labels: []string{"gpu"}, TrustedBots: []string{"lint[bot]"},
		},
		Watch:   config.Watch{MaxRepairs: 2, IgnoreChecks: []string{"coverage"}},
		Land:    config.Land{AskerMayApprove: true},
		Pulls:   config.Pulls{Labels: []string{"by a bot"}, Reviewers: []string{"lead", "team/core"}},
		Commits: config.Commits{Style: "conventional", SignOff: true},
	}, parseRepo(t, everySetting))
}

func TestRepoDefaults(t *testing.T) {
	defaults, err := config.ParseRepo(nil)
	require.NoError(t, err)
	assert.Equal(t, config.Run{MaxSteps: 5, Timeout: time.Hour, Stall: 10 * time.Minute, MaxTokens: 5_000_000, CrossCheck: true}, defaults.Run)
	for _, text := range []string{"", "\n", "# nothing yet\n", "---\n", "version: 1\nrun:\n  # verify: make\nchain:\n"} {
		assert.Equal(t, defaults, parseRepo(t, text), "%q", text)
	}
	assert.Equal(t, []config.Check{{Command: "make"}}, parseRepo(t, "run: {verify: make}").Run.Verify)
}

func TestRepoIgnoresHowTheFileWasSaved(t *testing.T) {
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(everySetting)
	require.NoError(t, err)
	for name, text := range map[string]string{
		"CRLF":             strings.ReplaceAll(everySetting, "\n", "\r\n"),
		"byte-order mark":  "\ufeff" + everySetting,
		"no final newline": strings.TrimSpace(everySetting),
		"UTF-16":           wide,
		"document markers": "---\n" + everySetting + "---\n",
	} {
		assert.Equal(t, parseRepo(t, everySetting), parseRepo(t, text), name)
	}
}

func TestRepoFollowsAliases(t *testing.T) {
	repo := parseRepo(t, "run:\n  verify:\n    - &web {paths: [web/**], command: npm test}\n    - {<<: *web, command: npm run lint}\n")
	assert.Equal(t, config.Check{Paths: []string{"web/**"}, Command: "npm run lint"}, repo.Run.Verify[1])
}

func TestIsTrunk(t *testing.T) {
	defaults, custom := parseRepo(t, ""), parseRepo(t, everySetting)
	for branch, want := range map[string]bool{"main": true, "develop": true, "release/1.2": true, "release": false, "006-x": false} {
		assert.Equal(t, want, defaults.IsTrunk(branch), branch)
	}
	for branch, want := range map[string]bool{"trunk": true, "lts/1/x": true, "develop": false} {
		assert.Equal(t, want, custom.IsTrunk(branch), branch)
	}
	assert.False(t, parseRepo(t, "chain: {trunks: []}").IsTrunk("develop"))
}

func TestRepoReportsEveryFaultAtOnce(t *testing.T) {
	_, err := config.ParseRepo([]byte(`version: 0
branches:
  specPrefix: ../specs
  specPattern: "{slug}"
  subPattern: "{number}-{slug}/{desc}"
  main_branch: master
agents:
  default: copilot
vcs:
  provider: svn
  apiUrl: example.com
catalyst:
  enabled: maybe
  syncInterval: 5
chain:
  trunks: ["release/["]
  strategy: squash
verify: make
run:
  verify:
    - paths: [web/**]
  maxSteps: 1.5
  timeout: -1h
  colour: blue
  timeout: 1h
worktrees: here
`))
	require.Error(t, err)
	assert.Equal(t, []string{
		`1: version is 0; it must be 1`,
		`3: branches.specPrefix is "../specs"; it must be a folder inside the repository, such as specs/`,
		`4: branches.specPattern is "{slug}"; it must also contain {number}`,
		`5: branches.subPattern has the placeholder "{desc}"; it may have {number}, {slug} or {description}`,
		`6: "branches.main_branch" is not a known key; did you mean "mainBranch"?`,
		`8: agents.default is "copilot"; it must be claude, gemini, codex or aider`,
		`10: vcs.provider is "svn"; it must be github, gitlab or gitea`,
		`11: vcs.apiUrl is "example.com"; it must be an address that starts with https:// or http://`,
		`13: catalyst.enabled is "maybe"; it must be true or false`,
		`14: catalyst.syncInterval is "5"; it must be a duration such as 30s, 5m or 1h`,
		`16: chain.trunks[0] is "release/["; it must be a glob, such as release/* or src/**`,
		`17: chain.strategy is "squash"; it must be rebase or merge`,
		`18: "verify" is not a known key; it belongs under "run"`,
		`21: run.verify[0].command is empty; it must be a shell command, such as npm test`,
		`22: run.maxSteps is "1.5"; it must be a whole number`,
		`23: run.timeout is -1h0m0s; it must be more than zero`,
		`24: "run.colour" is not a known key; use image, install, setup, verify, maxSteps, timeout, stall, maxTokens, review, model, protectedPaths, crossCheck, testPaths, mcp, labels, trustedBots or watch`,
		`25: "run.timeout" is already set on line 23`,
		`26: worktrees is "here"; it must hold keys such as basePath or namePattern`,
	}, strings.Split(strings.ReplaceAll(err.Error(), config.RepoFile+":", ""), "\n"))
}

func TestRepoRefusesWhatItCannotRead(t *testing.T) {
	bomb := "a0: &a0 [x, x]\n"
	for i := 1; i < 40; i++ {
		bomb += fmt.Sprintf("a%d: &a%d [*a%d, *a%d]\n", i, i, i-1, i-1)
	}
	for text, want := range map[string]string{
		"version: 2\nfuture: true\n":                              ":1: version is 2, and this harness reads only version 1; upgrade harness",
		"run:\n\tverify: make\n":                                  ":2: this is not valid YAML: indent with spaces, not tabs",
		"version: 1\n<<<<<<< HEAD\nrun: {}\n=======\n":            ":2: a merge conflict was left unresolved here",
		"version: 1\n---\nrun: {}\n":                              ":2: a second YAML document starts here",
		"branches:\n  specPattern: {number}\n":                    "in quotes if it starts with {",
		"branches:\n  mainBranch: my main\n":                      "git does not allow",
		"```yaml\nversion: 1\n```\n":                              ":1: this is not valid YAML: remove the Markdown fence",
		"version:\u00a01\n\nrun: {}\n":                            ":1: this is not valid YAML: the line has a no-break space",
		"- a list\n":                                              ":1: the file is a list",
		bomb:                                                      "aliases stand for too much data",
		"run: &loop {labels: *loop}\n":                            "aliases stand for too much data",
		"run:\n  verify: [" + strings.Repeat("a,", 100_001) + "]": ":2: the file's lists have more than 100000 items",
		strings.Repeat("run: 1\n", 10_001):                        ":1: this mapping has more than 10000 keys",
		"run:\n  verify: [" + strings.Repeat("[a],", 5000) + "]":  "\nand 950 more",
		strings.Repeat("#", 5<<20+1):                              "the limit is 5 MiB",
	} {
		_, err := config.ParseRepo([]byte(text))
		assert.ErrorContains(t, err, want)
	}
}

func TestRepoTellsAnotherToolsFile(t *testing.T) {
	for _, text := range []string{"languages: [go]\n", "version: 3\nproject: {name: x}\nagents: [one]\ncommands: {}\nguards: {}\n"} {
		_, err := config.ParseRepo([]byte(text))
		assert.ErrorIs(t, err, config.ErrForeignFile, text)
	}
	for _, text := range []string{"rnu: {verify: make}\n", "verify: make\n", "version: 1\ncolour: blue\n"} {
		_, err := config.ParseRepo([]byte(text))
		assert.ErrorContains(t, err, "is not a known key", text)
	}
}

func TestAValueThatNeedsQuotesIsNamed(t *testing.T) {
	for text, want := range map[string]string{
		"branches:\n  mainBranch: main\n  specPattern: {number}-{slug}\n  subPattern: {number}-{slug}/{description}": `3: this is not valid YAML: put the value in quotes, as in "{number}-{slug}"`,
		"run:\n  protectedPaths:\n    - **/*.lock":                `3: this is not valid YAML: put the value in quotes, as in "**/*.lock"`,
		"run:\n  setup: |\n    say: a: b\n  verify: echo ok: yes": `4: this is not valid YAML: put the value in quotes, as in "echo ok: yes"`,
	} {
		_, err := config.ParseRepo([]byte(text))
		assert.EqualError(t, err, ".agent-harness.yml:"+want)
	}
}

func TestASharedKeyDoesNotMakeAFileOurs(t *testing.T) {
	for text, foreign := range map[string]bool{
		"agents: [a, b]\nrules: x":                            true,
		"version: 1\nname: x\nagents:\n  planner: {model: x}": true,
		"version: 1\nname: x\nagents:\n  defualt: claude":     false,
		"agents: [a, b]":       false,
		"pull:\n  labels: [a]": false,
	} {
		_, err := config.ParseRepo([]byte(text))
		require.Error(t, err, text)
		assert.Equal(t, foreign, errors.Is(err, config.ErrForeignFile), text)
	}
}

func TestRepoPicksMCPServersByName(t *testing.T) {
	assert.Equal(t, []string{"docs", "team-wiki"}, parseRepo(t, "run: {mcp: [docs, team-wiki]}").Run.MCP)
	_, err := config.ParseRepo([]byte("run: {mcp: ['https://docs.example.com/mcp']}"))
	assert.ErrorContains(t, err, "it must be the name of one of the runner's MCP servers")
}

func TestInstallIsACommandOrHasFilesToo(t *testing.T) {
	repo, err := config.ParseRepo([]byte("run: {install: npm ci}"))
	require.NoError(t, err)
	assert.Equal(t, config.Install{Command: "npm ci"}, repo.Run.Install)
	repo, err = config.ParseRepo([]byte("run: {install: {command: make deps, files: [./Makefile, deps/]}}"))
	require.NoError(t, err)
	assert.Equal(t, config.Install{Command: "make deps", Files: []string{"Makefile", "deps/**"}}, repo.Run.Install)
	_, err = config.ParseRepo([]byte("run: {install: {files: [Makefile]}}"))
	assert.ErrorContains(t, err, "run.install.command")
}
