package tasklist_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/spec/tasklist"
	"github.com/agentharness/agent-harness/internal/test/testenv"
)

func mustFail(tasks []tasklist.Task) string {
	failing := slices.DeleteFunc(slices.Clone(tasks), func(k tasklist.Task) bool { return !k.MustFail })
	return strings.ReplaceAll(show(failing, id), ";", "")
}

func TestATaskSaysThatItsTestsMustFail(t *testing.T) {
	for text, want := range map[string]bool{
		"Write failing tests for the loader":                                 true,
		"Create failing shelf contract suite in tests/":                      true,
		"Extend shelf_test.go with three new failing tests":                  true,
		"Write red unit tests in shelf_test.go":                              true,
		"[US1][TDD-Red] Write tests for the loader":                          true,
		"RED: tests of the loader":                                           true,
		"Add ShelfTests (TDD: write test first)":                             true,
		"Contract test of GET /shelves (must fail)":                          true,
		"Run the new tests and confirm that they fail":                       true,
		"Test the loader\n  - Tests FAIL before implementation; PASS after":  true,
		"Test the loader\n  - All tests should **FAIL** initially":           true,
		"Test that login fails with a wrong password":                        false,
		"Test a wrong password (should fail)":                                false,
		"Test that the upload must fail when the disk is full":               false,
		"Ensure tests fail when coverage drops":                              false,
		"Write test: when a push fails on first attempt, it is tried again":  false,
		"Fix the failing tests":                                              false,
		"Fix failing inference tests (TDD)":                                  false,
		"Make the failing tests pass":                                        false,
		"[TDD-Green] Pass the loader's tests":                                false,
		"Implement the loader (TDD)":                                         false,
		"Implement the loader of shelves against shelf_test.go, test-first":  false,
		"Add the latest loader (write tests first)":                          false,
		"Write a failing test, then implement the loader":                    false,
		"Run the tests\n  - If tests fail: debug the grammar":                false,
		"Measure the tests\n  **Labels**: TDD":                               false,
		"Test the red badge":                                                 false,
		"Test it\n  - Write the failing test\n  - Write minimal code for it": false,
	} {
		assert.Equal(t, want, parse(t, "- [ ] T001 "+text).Tasks[0].MustFail, text)
	}
}

func TestASectionSaysThatItsTestsMustFail(t *testing.T) {
	for name, c := range map[string]struct{ text, want string }{
		"a phase of tests": {"## Phase 1: Setup\n- [ ] T1 Add the test runner\n## Phase 2: Tests First (TDD)\n### Contracts\n- [ ] T2 GET /shelves\n- [ ] T3 Add fixtures\n" +
			"## Phase 3: Core (ONLY after tests are failing)\n- [ ] T4 Add the model\n- [ ] T5 Unit tests of the model", "T2 T3"},
		"a story": {"## Phase 3: User Story 1\n### Tests\n> **NOTE: Write these FIRST, ensure they FAIL before implementation**\n- [ ] T1 a\n" +
			"### Implementation\n- [ ] T2 b\n- [ ] T3 Test b", "T1"},
		"words after the tasks": {"### Tests\n- [ ] T1 a\n\n**Verify**: all US1 tests should FAIL\n### Models\n- [ ] T2 b", "T1"},
		"one section for both": {"## Phase 1: Shelves\nTests MUST FAIL before ANY implementation.\n- [ ] T1 Add a folder\n- [ ] T2 Test a\n- [ ] T3 Add a\n- [ ] T4 Test it all",
			"T2"},
		"code under a heading of tests": {"## Tests first\n- [ ] T1 a\n- [ ] T2 Implement a", "T1"},
		"code in a subsection":          {"## Phase 1 (TDD)\n### Tests\n- [ ] T1 a\n### Implementation\n- [ ] T2 Add a test mode", "T1"},
		"the red phase":                 {"## RED phase\n- [ ] T1 Test a\n## GREEN phase (TDD)\n- [ ] T2 Run the tests", "T1"},
		"parts":                         {"- [ ] 1. Write failing tests\n  - [ ] 1.1 Test a\n- [ ] 2. Code\n  - [ ] 2.1 Test b", "1 1.1"},
		"words for the whole list":      {"# Tasks\nTests must fail before implementation (TDD).\n## Polish\n- [ ] T1 Add unit tests\n## Notes\n- Verify tests fail before implementing", ""},
		"plain tests":                   {"## Tests\n- [ ] T1 Test a", ""},
	} {
		assert.Equal(t, c.want, mustFail(parse(t, c.text).Tasks), name)
	}
}

func TestRealPhasesThatMustFail(t *testing.T) {
	files, err := filepath.Glob(filepath.Join(testenv.Sample(t, "tasks"), "*.md"))
	require.NoError(t, err)
	seen := 0
	for _, file := range files {
		tasks := parse(t, read(t, file)).Tasks
		for i, task := range tasks {
			if i+1 < len(tasks) && tasks[i+1].PhaseTitle == task.PhaseTitle {
				continue
			}
			want := strings.Contains(task.PhaseTitle, "Tests First") || strings.Contains(task.Title, "with a failing test")
			if want {
				seen++
			}
			assert.Equal(t, want, task.MustFail, "%s %s, the last of %s", filepath.Base(file), task.ID, task.PhaseTitle)
		}
	}
	assert.Positive(t, seen)
}

func TestASelectionKnowsWhatMustFail(t *testing.T) {
	selection, err := parse(t, "## Phase 1: Tests First\n- [ ] T1 a\n## Phase 2\n- [ ] T2 b").Select("all", false)
	require.NoError(t, err)
	assert.Equal(t, "T1", mustFail(slices.Concat(selection.Phases[0].Tasks, selection.Phases[1].Tasks)))
}
