package workflow_test

import (
	"fmt"
	"path"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/chain/land/workflow"
	"github.com/agentharness/agent-harness/internal/forge"
)

func TestWhatStartsAWorkflow(t *testing.T) {
	change := workflow.Change{Base: "main", Branch: "feature/x", Paths: []string{"README.md", "src/a.go"}}
	for text, want := range map[string]string{
		"":                             "",
		"# on: push":                   "",
		"on: push":                     "push",
		"\ufeff\"on\":\r\n  push:\r\n": "push",
		"on: [pull_request, push]":     "pull_request push",
		"on: {schedule: [{cron: '0 0 * * *'}], pull_request: {}}":                "pull_request",
		"on: {workflow_call: {inputs: {a: {type: string}}}}":                     "",
		"on: {push: &both {branches: [main]}, pull_request: *both}":              "pull_request",
		"on: {push: {branches: '*'}, pull_request: {branches: '*'}}":             "pull_request",
		"on: {push: {branches-ignore: [main]}}":                                  "push",
		"on: {push: {tags: [v*]}}":                                               "",
		"on: {push: {tags: [v*], branches: ['**']}}":                             "push",
		"on: {pull_request: {branches-ignore: [main]}}":                          "",
		"on: {pull_request: {types: [closed, labeled]}}":                         "",
		"on: {pull_request: {types: synchronize}}":                               "pull_request",
		"on: {pull_request: {paths-ignore: ['**.md']}}":                          "pull_request",
		"on: {pull_request: {paths-ignore: ['**.md', src/**]}}":                  "",
		"on: {pull_request: {paths: [src/**, '!**.go']}}":                        "",
		"on: {pull_request: {paths: [src/**, '!**.go', src/a.go]}}":              "pull_request",
		"on: {pull_request_target: {branches: [main], paths: ['**/README.md']}}": "pull_request_target",
	} {
		w := workflow.Parse("ci.yml", []byte(text))
		var events []string
		for _, event := range []string{workflow.PullRequest, workflow.Target, workflow.Push} {
			if w.Tests(event, change) {
				events = append(events, event)
			}
		}
		assert.False(t, w.Unreadable, text)
		assert.Equal(t, want, strings.Join(events, " "), text)
	}
	assert.False(t, workflow.Parse("ci.yml", []byte("on: push")).Tests(workflow.Push, workflow.Change{Base: "main"}), "from a fork")
}

func TestPatterns(t *testing.T) {
	for pattern, names := range map[string][2]string{
		"*.jsx?":              {"page.js page.jsx", "page.jsxx src/page.js pageXjs"},
		"**.js":               {"a.js src/js/a.js", "a.json"},
		"docs/*":              {"docs/a.md", "docs/a/b.md x/docs/a.md"},
		"docs/**/*.md":        {"docs/a.md docs/a/b/c.md", "docs/a.txt"},
		"**/docs/**":          {"docs/a x/y/docs/a/b", "mydocs/a"},
		"**/*src/**":          {"src/a my-src/a/b", "srcs/a"},
		"v[12].[0-9]+.[0-9]+": {"v1.10.1 v2.0.0", "v3.0.0 v1..1"},
		`c\+\+/(ü|b)`:         {"c++/(ü|b)", "c/ü b"},
	} {
		w := workflow.Parse("ci.yml", []byte("on: {pull_request: {paths: ['"+pattern+"']}}"))
		for i, list := range names {
			for name := range strings.FieldsSeq(list) {
				assert.Equal(t, i == 0, w.Tests(workflow.PullRequest, workflow.Change{Paths: []string{name}}), "%s on %s", pattern, name)
			}
		}
	}
}

func TestAForgeReadsItsFirstFolder(t *testing.T) {
	file := func(text string) *fstest.MapFile { return &fstest.MapFile{Data: []byte(text)} }
	files := fstest.MapFS{
		".a": file(""), ".b/flows/ci.yaml": file("on: push"), ".b/flows/README.md": file(""), ".b/flows/sub/deep.yml": file("on: push"),
		".b/flows/broken.yml": file("on: ["), ".b/flows/huge.yml": file(strings.Repeat("#", 2<<20)), ".c/flows/hidden.yml": file(""),
	}
	read := func(nested bool) (paths []string) {
		found, err := workflow.Read(files, forge.Workflows{Folders: []string{".none/flows", ".a/flows", ".b/flows", ".c/flows"}, Nested: nested})
		require.NoError(t, err)
		for _, w := range found {
			paths = append(paths, fmt.Sprint(path.Base(w.Path), " ", w.Unreadable))
		}
		return paths
	}
	assert.Equal(t, []string{"broken.yml true", "ci.yaml false", "huge.yml true"}, read(false))
	assert.Contains(t, read(true), "deep.yml false")
}

func TestAJobIsTracedToItsWorkflow(t *testing.T) {
	jobs := []forge.WorkflowRun{{Name: "CI / lint"}, {Name: "CI / Test on linux"}, {Name: "CI / other"}, {Name: "/ lint"}, {Name: "ci.yml / lint"}}
	const text = "jobs: {lint: {}, test: {name: 'Test on ${{ matrix.os }}'}}"
	assert.Equal(t, jobs[:2], workflow.Parse("x/ci.yml", []byte("name: CI\n"+text)).Runs(jobs))
	assert.Equal(t, jobs[3:], workflow.Parse("x/ci.yml", []byte(text)).Runs(jobs))
}
