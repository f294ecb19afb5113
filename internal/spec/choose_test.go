package spec_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/config"
	"github.com/agentharness/agent-harness/internal/lib/refusal"
	"github.com/agentharness/agent-harness/internal/spec"
)

var manySpecs = files{
	"specs/006-shelves/tasks.md":                     "- [ ] T001 a\n- [ ] T050 only here",
	"specs/007-doors/tasks.md":                       "- [ ] T001 a",
	"specs/007-doors-and-locks/spec.md":              "",
	"specs/garden/008-beds/plan.md":                  "",
	"specs/images/logo.png":                          "",
	"docs/specs/20260404-231650-fix-ci/tasks.md":     "- [ ] T001 a",
	".specify/specs/0001-first/spec.md":              "",
	".kiro/specs/photo-albums/tasks.md":              "- [ ] 1.2 a",
	"openspec/changes/add-scope/proposal.md":         "",
	"openspec/changes/archive/2025-01-01-x/tasks.md": "- [ ] T050 a",
	"apps/web/specs/001-login/tasks.md":              "",
}

func branches(t *testing.T, settings string) config.Branches {
	t.Helper()
	repo, err := config.ParseRepo([]byte(settings))
	require.NoError(t, err)
	return repo.Branches
}

func TestFind(t *testing.T) {
	folders, err := spec.Find(manySpecs.fs(), branches(t, ""))
	require.NoError(t, err)
	var found []string
	for _, folder := range folders {
		found = append(found, folder.Number+"|"+folder.Slug)
	}
	assert.Equal(t, []string{"|photo-albums", "0001|first", "001|login", "20260404-231650|fix-ci", "|add-scope", "006|shelves", "007|doors", "007|doors-and-locks", "008|beds"}, found)
}

func TestFindInAMonorepo(t *testing.T) {
	repo, want := files{}, []string{}
	for file, found := range map[string]string{
		"apps/shop/specs/001-shelves/spec.md":              "apps/shop/specs/001-shelves",
		"apps/shop/specs/shelves/tasks.md":                 "apps/shop/specs/shelves",
		"a/b/c/d/e/docs/specs/team/002-deep/tasks.md":      "a/b/c/d/e/docs/specs/team/002-deep",
		"libs/ui/.kiro/specs/albums/design.md":             "libs/ui/.kiro/specs/albums",
		"libs/ui/openspec/changes/add-x/proposal.md":       "libs/ui/openspec/changes/add-x",
		"libs/ui/openspec/changes/add-x/specs/1-a/spec.md": "",
		"libs/ui/openspec/specs/1-auth/spec.md":            "",
		"libs/ui/src/specs/button/design.md":               "",
		"libs/ui/myspecs/001-a/tasks.md":                   "",
		"libs/ui/specs/archive/001-a/tasks.md":             "",
		"libs/ui/node_modules/x/specs/001-a/tasks.md":      "",
		"vendor/x/specs/001-a/tasks.md":                    "",
		"third_party/x/.kiro/specs/a/tasks.md":             "",
		"internal/testdata/specs/001-a/tasks.md":           "",
		"tests/fixtures/specs/001-a/tasks.md":              "",
		"specs/agents.md/tasks.md":                         "specs/agents.md",
		"specs/team/idea.md":                               "specs/team/idea.md",
		"specs/team/.progress/idea/state.yaml":             "",
		"specs/team/003-a/tasks.md":                        "specs/team/003-a",
		"docs/.progress/deleted/state.yaml":                "",
		"docs/never-run.md":                                "",
	} {
		repo[file] = ""
		if found != "" {
			want = append(want, found)
		}
	}
	folders, err := spec.Find(repo.fs(), branches(t, ""))
	require.NoError(t, err)
	var found []string
	for _, folder := range folders {
		found = append(found, folder.Path)
	}
	assert.ElementsMatch(t, want, found)
}

func TestAFileNamesItselfOrItsFolder(t *testing.T) {
	const box = "- [ ] a"
	repo := files{"docs/plan.md": box, "docs/tasks.md": box, "tasks.md": box, "specs/1-a/plan.md": box, "specs/1-a/tasks.md": box, "specs/1-a/later.md": box,
		"specs/2-b/plan.md": box, "specs/3-c/plan.md": "Prose", "specs/agents.md/tasks.md": box}
	for given, want := range map[string]string{
		"docs/plan.md": "docs/plan.md", "docs/tasks.md": "docs/tasks.md", "tasks.md": "tasks.md", "specs/1-a/later.md": "specs/1-a/later.md",
		"specs/1-a/plan.md": "specs/1-a/tasks.md", "specs/2-b/plan.md": "specs/2-b/plan.md", "specs/3-c/plan.md": "specs/3-c/tasks.md",
		"specs/agents.md": "specs/agents.md/tasks.md",
	} {
		folder, err := spec.Choose(repo.fs(), branches(t, ""), spec.Hints{Spec: given})
		require.NoError(t, err, given)
		s, err := spec.Load(repo.fs(), spec.FolderAt(folder.Path)) // as a run does
		require.NoError(t, err, given)
		assert.Equal(t, want, s.File(spec.TasksFile), given)
	}
}

func TestChoose(t *testing.T) {
	touches := func(dirs ...string) []string { return append(dirs, "README.md") }
	for _, c := range []struct {
		hints spec.Hints
		want  string
	}{
		{spec.Hints{Spec: "6", Branch: "007-doors"}, "006-shelves"},
		{spec.Hints{Spec: "Doors"}, "007-doors"},
		{spec.Hints{Spec: "./specs/007-doors/"}, "007-doors"},
		{spec.Hints{Spec: "apps/web/specs/001-login/tasks.md"}, "001-login"},
		{spec.Hints{Branch: "007-doors", ChangedPaths: touches("specs/006-shelves/tasks.md"), What: "T050"}, "007-doors"},
		{spec.Hints{Branch: "007-doors/hinges"}, "007-doors"},
		{spec.Hints{Branch: "007-doors-and-locks--keys"}, "007-doors-and-locks"},
		{spec.Hints{Branch: "photo-albums/upload"}, "photo-albums"},
		{spec.Hints{Branch: "feature/20260404-231650-fix-ci"}, "20260404-231650-fix-ci"},
		{spec.Hints{Branch: "006-fix-typo"}, "006-shelves"},
		{spec.Hints{Branch: "fix", ChangedPaths: touches("specs/007-doors/plan.md")}, "007-doors"},
		{spec.Hints{ChangedPaths: touches("specs/007-doors/plan.md", ".kiro/specs/photo-albums/design.md"), What: "t1"}, "007-doors"},
		{spec.Hints{Branch: "fix", What: "T050"}, "006-shelves"},
		{spec.Hints{Spec: "007"}, `"007" fits more than one spec: specs/007-doors, specs/007-doors-and-locks. Give its path.`},
		{spec.Hints{Spec: "shelfs"}, `There is no spec "shelfs". Did you mean shelves?`},
		{spec.Hints{Spec: "specs/../../etc"}, `"specs/../../etc" is not a folder inside the repository.`},
		{spec.Hints{What: "T001"}, "More than one spec fits: docs/specs/20260404-231650-fix-ci, specs/006-shelves, specs/007-doors. Choose one with --spec."},
		{spec.Hints{Branch: "007-x", What: "T999"}, `None of these specs has "T999": specs/007-doors, specs/007-doors-and-locks. Name one with --spec to see its nearest tasks.`},
	} {
		folder, err := spec.Choose(manySpecs.fs(), branches(t, ""), c.hints)
		if err != nil {
			assert.True(t, refusal.Is(err))
			folder.Name = err.Error()
		}
		assert.Equal(t, c.want, folder.Name, "%+v", c.hints)
	}
	_, err := spec.Choose(files{}.fs(), branches(t, ""), spec.Hints{})
	assert.ErrorContains(t, err, "There is no spec folder in specs, docs/specs")
}

func TestBranchNames(t *testing.T) {
	folder, defaults := spec.FolderAt(dir), branches(t, "")
	only := func(name string) func(string) bool { return func(branch string) bool { return branch == name } }
	assert.Equal(t, "006-shelves/load", folder.SubBranch(defaults, "load", only("main")))
	assert.Equal(t, "007-my-big-shelf/load", spec.FolderAt("specs/007-My big shelf?").SubBranch(defaults, "load", only("main")))
	assert.Equal(t, "006-shelves--load", folder.SubBranch(defaults, "load", only("006-shelves")))
	assert.False(t, folder.Owns(defaults, "006-shelves-2"))

	custom := branches(t, `branches: {specPattern: "spec/{slug}_{number}", subPattern: "{description}/{number}-{slug}"}`)
	assert.Equal(t, "load/006-shelves", folder.SubBranch(custom, "load", only("spec/shelves_006")))
	assert.True(t, folder.Owns(custom, "load/006-shelves"))
	assert.Equal(t, "spec/albums", spec.FolderAt(".kiro/specs/albums").Branch(custom))

	assert.Equal(t, "grosse-lodz-aero", spec.Slugify("Größe Łódź Ærø"))
	assert.Equal(t, "phase-2-users-cafe", spec.Slugify("Phase 2: User's Café! 🎯"))
	assert.Equal(t, strings.Repeat("word-", 8)+"word", spec.Slugify(strings.Repeat("word ", 30)))
}
