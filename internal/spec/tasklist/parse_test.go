package tasklist_test

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/yuin/goldmark"
	markdown "github.com/yuin/goldmark/text"

	"github.com/agentharness/agent-harness/internal/spec/tasklist"
	"github.com/agentharness/agent-harness/internal/test/testenv"
)

func parse(t testing.TB, text string) *tasklist.List {
	t.Helper()
	list, err := tasklist.Parse("tasks.md", []byte(text))
	require.NoError(t, err)
	return list
}

func read(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

func rows(table string) []string {
	return strings.Split(strings.TrimSpace(table), "\n")[1:]
}

// show joins what describe says of each task.
func show(tasks []tasklist.Task, describe func(tasklist.Task) string) string {
	var all []string
	for _, task := range tasks {
		all = append(all, describe(task))
	}
	return strings.Join(all, "; ")
}

func id(task tasklist.Task) string { return task.ID }

func TestEverySpelling(t *testing.T) {
	var got []string
	for _, task := range parse(t, read(t, "testdata/forms.md")).Tasks {
		parallel := map[bool]string{true: "yes", false: "no"}[task.Parallel]
		got = append(got, strings.Join([]string{task.ID, string(task.Status), task.Phase, parallel, cmp.Or(strings.Join(task.DependsOn, ","), "-")}, "\t"))
	}
	assert.Equal(t, rows(read(t, "testdata/forms.tsv")), got)
}

func TestHowTheFileWasSavedChangesNothing(t *testing.T) {
	clean := read(t, "testdata/forms.md")
	describe := func(k tasklist.Task) string {
		return fmt.Sprint(k.ID, k.Title, k.Status, k.Phase, k.Parallel, k.DependsOn, k.Line, k.Stories)
	}
	for name, text := range map[string]string{
		"CRLF":              strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":                strings.ReplaceAll(clean, "\n", "\r"),
		"byte-order mark":   "\ufeff" + clean,
		"no final newline":  strings.TrimSpace(clean),
		"trailing blanks":   strings.ReplaceAll(clean, "\n", "  \n"),
		"no-break spaces":   strings.ReplaceAll(clean, " ", "\u00a0"),
		"narrow spaces":     strings.ReplaceAll(clean, " ", "\u202f"),
		"wide spaces":       strings.ReplaceAll(clean, " ", "\u3000"),
		"entities":          strings.ReplaceAll(clean, " ", "&nbsp;"),
		"zero-width spaces": strings.ReplaceAll(clean, " ", " \u200b"),
	} {
		assert.Equal(t, show(parse(t, clean).Tasks, describe), show(parse(t, text).Tasks, describe), name)
	}
	assert.Equal(t, 1, parse(t, "\ufeff- [ ] T001 First").Tasks[0].Line)
}

func TestWhatCountsAsATask(t *testing.T) {
	for name, c := range map[string]struct{ text, want string }{
		"other bullets":       {"+ [x] T1 a\n\n1. [ ] T2 b\n\n[ ] T3 c\n\n-[x] T4 d", "T1 completed a; T2 pending b; T3 pending c; T4 completed d"},
		"sloppy boxes":        {"- [] T1 a\n- [ x] T2 b\n- [✓] T3 c\n- [/] T4 d\n- [x]T5 e", "T1 pending a; T2 completed b; T3 completed c; T4 in_progress d; T5 completed e"},
		"ornaments":           {"- [ ] `T1` a\n- [ ] 🔴 T2 — b\n- [ ] [P] T3. c\n- [ ] (T4) d\n- [ ] **[T5]** e\n- [ ] T6-Make f", "T1 pending a; T2 pending b; T3 pending c; T4 pending d; T5 pending e; T6 pending Make f"},
		"box after the id":    {"- **T1** [x] a\n### T2: b [ ]", "T1 completed a; T2 pending b"},
		"globs keep stars":    {"- [ ] T1 **Lint** `**/*.go` and src/**", "T1 pending Lint `**/*.go` and src/**"},
		"struck titles":       {"- [ ] T1 [US1] ~~a~~ (obsolete)\n- [ ] T2 ~~b~~ c\n- [x] T3 ~~d~~", "T1 skipped a (obsolete); T2 pending b c; T3 completed d"},
		"comments and HTML":   {"<!--\n- [ ] T1 a\n-->\n<details>\n- [ ] T2 b\n</details>", "T2 pending b"},
		"front matter":        {"---\ntasks:\n  - [ ] T9 a\n---\n- [ ] T1 b", "T1 pending b"},
		"a rule is no matter": {"---\n- [ ] T1 a\n\n---\n- [ ] T2 b", "T1 pending a; T2 pending b"},
		"criteria and words":  {"- [ ] T1 a\n- [ ] SC-001 b\n- [ ] S3 bucket\n- [ ] E2E: c\n- [ ] 1.5 seconds\n- [ ] BUG-002 d", "T1 pending a; BUG-002 pending d"},
		"summaries repeat":    {"## Summary\n- [x] T1 done\n- [x] T1-T2 all\n## Phase 1\n- [ ] T1 a\n- [ ] T2 b\n## Dependencies\n### T2 first\n- T1 b", "T1 pending a; T2 pending b"},
		"a summary differs":   {"## Phase 1\n- [ ] T1 Make the shelf\n## Notes\n- [ ] T1 the shelf\n- [ ] T1 Paint it", "T1 pending Make the shelf; T1 pending Paint it"},
		"heading with a box":  {"### T1: a\n- [x] T1 Complete\n### T2: b\n- [ ] 1. step\n- [ ] 2. step\n- [ ] 3. step", "T1 completed a; T2 pending b"},
		"heading statuses": {
			"### GW-001: a\n- **Status**: Complete\n### GW-002: b\n**Status**: Not started\n- [x] c\n### GW-003: d ✅\n### GW-004: e\n- [x] f\n### GW-005: g\n- [x] h\n- [ ] i",
			"GW-001 completed a; GW-002 pending b; GW-003 completed d ✅; GW-004 completed e; GW-005 pending g"},
		"the word Task":   {"### Task 1: a\n### Task 2.1 - b", "1 pending a; 2.1 pending b"},
		"Kiro":            {"- [x] 1. a\n  - [ ] 1.1 b\n    - [ ] step\n  - [ ]* 1.2 c\n- [ ] 80% covered\n- [ ] 3 tests", "1 completed a; 1.1 pending b; 1.2 pending c"},
		"plain bullets":   {"- **T001**: a\n- ✅ T002 b\n- T001 and T002 can run together\n## Order\n- T002 last", "T001 pending a; T002 completed b"},
		"stray bullets":   {"- [ ] T1 a\n- [ ] T2 b\n- T9 was merged into T1\n- ✅ T3 c", "T1 pending a; T2 pending b; T3 completed c"},
		"a table":         {"| ID | Task | Status |\n|---|---|---|\n| T001 | Make a | done |\n| **T002** | Make b | [ ] |", "T001 completed Make a; T002 pending Make b"},
		"dotted headings": {"## 1. Part\n### 1.1 a\n- [ ] step\n### 1.2 b", "1.1 pending a; 1.2 pending b"},
		"rare marks": {"- [√] T1 a\n- [#] T2 b\n- [🔄] T3 c\n- [⚠️] T4 d\n- [BLOCKED] T5 e\n- [P] T6 f\n- [☑️] T7 g",
			"T1 completed a; T2 pending b; T3 in_progress c; T4 pending d; T5 blocked e; T6 pending f; T7 completed g"},
		"Kiro at work":       {"- [-] 1. a\n  - [-] 1.1 b\n    - _Requirements: 2.1_\n  - [~] 1.2 c", "1 in_progress a; 1.1 in_progress b; 1.2 pending c"},
		"OpenSpec set aside": {"- [-] 1.1 a\n- [~] 1.2 b", "1.1 skipped a; 1.2 skipped b"},
		"numbers, no dot":    {"- [ ] 1 Make a\n  - [ ] 1.1 b\n  - [ ] 3 Tests pass\n- [ ] 10 MB at most", "1 pending Make a; 1.1 pending b"},
		"an ordered list":    {"1. [x] a\n2. [ ] b\n   1. [ ] step", "1 completed a; 2 pending b"},
		"indented too far":   {"## Setup\n\n    - [ ] T1 a\n    - [x] T2 b\n## Core\n\t- [ ] T3 c\n## Format\n\n    - [ ] T9 d", "T1 pending a; T2 completed b; T3 pending c"},
		"wrapped titles":     {"- [ ] T1 Make a in\n      `a.go` too\n      Then rest\n- [ ] T2 b\n  files: b.go", "T1 pending Make a in `a.go` too; T2 pending b"},
		"links and tags": {"- [ ] [T1](t1.md) a\n- [ ] <a id=\"t2\"></a>T2 b <!-- c -->\n- [ ] <del>T3 d</del>\n- [ ] #T4 \\[P\\] e",
			"T1 pending a; T2 pending b; T3 skipped d; T4 pending e"},
		"other tongues":    {"- [ ] 任务1.1、a\n- [ ] Tarea 2: b", "1.1 pending a; 2 pending b"},
		"lettered groups":  {"- [ ] A1 a\n- [ ] A2 b\n- [ ] B1 c\n- [ ] S3 bucket", "A1 pending a; A2 pending b; B1 pending c"},
		"tasks of a story": {"- [ ] US1-T01 a\n- [ ] US1-T02 b\n- [ ] US1 works", "US1-T01 pending a; US1-T02 pending b"},
		"work packages":    {"## WP01: Store\n- [ ] T1 a\n## WP02: Views\n- [ ] T2 b", "T1 pending a; T2 pending b"},
		"verdicts": {"### T1 Show a ✓ icon\n### T2 Mark it as DONE\n### T3 c DONE\n### T4 d (skipped)\n### T5 e\nStatus: Not needed",
			"T1 pending Show a ✓ icon; T2 pending Mark it as DONE; T3 completed c DONE; T4 skipped d (skipped); T5 skipped e"},
		"named columns": {"| ID | Owner | Task | Done? |\n|-|-|-|-|\n| T1 | the team | 棚 | ☑ |\n| T2 | | `a \\| b` | [ ] |", "T1 completed 棚; T2 pending `a | b`"},
		"a table, then headings": {"| ID | Status |\n|-|-|\n| T1 | ✅ |\n### T1 a\n### T2 b\n## Coverage\n| ID | Status |\n|-|-|\n| T2 | ✅ |",
			"T1 completed a; T2 pending b"},
		"headings that group": {"### T1 Store\n- [x] T1 a\n- [ ] T2 b\n### T2 Views\n- [ ] T3 c", "T1 completed a; T2 pending b; T3 pending c"},
		"code left of its item": {"- [ ] T1 a\n  ```sh\n# comment\nmake\n  ```\n- [ ] T2 b\n  ```\n  - [ ] T9 x\n```\n- [ ] T3 c",
			"T1 pending a; T2 pending b; T3 pending c"},
		"a fence left open": {"- [ ] T1 a\n  ```sh\n  make\n- [ ] T2 b\n  ```\n  - [ ] T9 x\n  ```\n- [ ] T3 c", "T1 pending a; T2 pending b; T3 pending c"},
		"a fence in a fence": {"### T1 a\n```markdown\n```sh\nmake\n```\n- [ ] T9 x\n```\n### T2 b\n````md\n```\n- [ ] T8 x\n````\n### T3 c",
			"T1 pending a; T2 pending b; T3 pending c"},
		"fences in any fence": {"### T1 a\n```\n```sh\nmake\n```\n```\n### T2 b\n```python\ns = '''\n```json\n{}\n```\n'''\n```\n### T3 c\n```\ncode\n```\n### T4 d",
			"T1 pending a; T2 pending b; T3 pending c; T4 pending d"},
		"fences three deep": {"- [ ] T1 a\n~~~md\n~~~text\n~~~sh\n~~~\n- [ ] T9 x\n~~~\n~~~\n- [ ] T2 b", "T1 pending a; T2 pending b"},
		"bare inner fences": {"- [ ] T1 a\n```markdown\n```\nb\n```\n```sh\nc\n```\n```\n- [ ] T2 b", "T1 pending a; T2 pending b"},
		"a range sums up":   {"- [ ] T1 a\n- [ ] T2 b\n- [ ] T1-2 c\n## Sign-off\n- [ ] T1-T2 all done", "T1 pending a; T2 pending b; T1-2 pending c"},
		"prefixed ids":      {"- [ ] [P1-T01] a\n- [ ] [P1] P1-T02 b", "P1-T01 pending a; P1-T02 pending [P1] b"},
		"escaped boxes":     {"- \\[x\\] T1 a\n- \\[ \\] T2 b", "T1 completed a; T2 pending b"},
		"more numbering": {"- [ ] 1.1 a\n- [ ] Subtask 1.2: b\n- [ ] 2b.1 c\n- [ ] 3、d\n- [ ] 4.\n  e\n- [ ] V.1 f",
			"1.1 pending a; 1.2 pending b; 2b.1 pending c; 3 pending d; 4 pending e; V.1 pending f"},
		"two kinds of id":                 {"- [ ] T1 a\n- [ ] T2 b\n## Later\n- [ ] 2.1 c\n- [ ] 2.2 d", "T1 pending a; T2 pending b; 2.1 pending c; 2.2 pending d"},
		"work that sounds like a summary": {"- [ ] T1 a\n## Order management\n- [ ] ORD-001 b\n## Checklist\n- [ ] VAL-001 c", "T1 pending a; ORD-001 pending b"},
		"numbers start again":             {"## 1. Model\n1. [x] a\n2. [ ] b\n## 2. Views\n1. [ ] c", "1.1 completed a; 1.2 pending b; 2.1 pending c"},
		"the spec's number first":         {"- [ ] 120-T01 a\n- [x] 0120-T02 b", "120-T01 pending a; 0120-T02 completed b"},
		"no-break signs":                  {"###\u00a0T\u20111 a\n### T\u20102 b", "T\u20111 pending a; T\u20102 pending b"},
		"two boxes":                       {"- [x] [X] T1 a\n- [ ] T2 [ ] b", "T1 completed a; T2 pending b"},
		"statuses in other tongues": {"### T1 a\n**状态**：已完成\n### T2 b\nEstado: Completado\n### T3 c\nStatus：Concluído\n### T4 d\nEstado: Completar",
			"T1 completed a; T2 completed b; T3 completed c; T4 pending d"},
		"title on the next": {"### T1\nMake a", "T1 pending Make a"},
	} {
		assert.Equal(t, c.want, show(parse(t, c.text).Tasks, func(k tasklist.Task) string { return fmt.Sprint(k.ID, " ", k.Status, " ", k.Title) }), name)
	}
}

func TestPhasesAndStories(t *testing.T) {
	for name, c := range map[string]struct{ text, want string }{
		"named": {"## Phase 3.1: Setup\n- [ ] T1 a\n### Tests for Phase 9\n- [ ] T2 b\n## 🚀 Implementation Phase 4\n- [ ] T3 c\n## Final Phase\n- [ ] T4 d\n## Extras\n- [ ] T5 e",
			"3.1 []; 3.1 []; 4 []; Final []; []"},
		"a rule under prose":  {"## Phase 1\n- [ ] T1 a\n\n**Checkpoint**: works\n---\n- [ ] T2 b\n\nPhase 2\n-------\n- [ ] T3 c", "1 []; 1 []; 2 []"},
		"in words":            {"## Phase Two\n- [ ] T1 a\n## 阶段三：模型\n- [ ] T2 b\n## 第四阶段\n- [ ] T3 c", "2 []; 3 []; 4 []"},
		"in bold":             {"## Tasks\n**Phase 1: Setup**\n- [ ] T1 a\n\n**Phase 2: Core**\n- [ ] T2 b", "1 []; 2 []"},
		"numbered headings":   {"## 1. Model\n- [ ] 1.1 a\n## 2. Views\n### 2.1 Lists\n- [ ] 2.1.1 b", "1 []; 2 []"},
		"numbers of the ids":  {"## Tasks\n- [ ] 1. a\n- [ ] 1.1 b\n- [ ] 2. c", "1 []; 1 []; 2 []"},
		"headings with parts": {"## T1 Store\n- [ ] T1.1 a\n## T2 Views\n- [ ] T2.1 b", "1 []; 1 []; 2 []; 2 []"},
		"the spec's number":   {"## Setup\n- [ ] 004-T1 a\n- [ ] 004-T2 b", "1 []; 1 []"},
		"unnumbered sections": {"# Title\n## Setup\n- [ ] T1 a\n### More\n- [ ] T2 b\n## Core\n### T3 c", "1 []; 1 []; 2 []"},
		"stories": {"## Phase 1: User Story 2\n- [ ] T1 a\n- [ ] T2 [US-3] b\n- [ ] T3 [P] [US1, US4] c\n- [ ] T4 [US1-US3] d\n### T5 e\n**Story**: US7",
			"1 [US2]; 1 [US3]; 1 [US1 US4]; 1 [US1 US2 US3]; 1 [US7]"},
	} {
		assert.Equal(t, c.want, show(parse(t, c.text).Tasks, func(k tasklist.Task) string { return strings.TrimSpace(fmt.Sprint(k.Phase, " ", k.Stories)) }), name)
	}
}

func TestDependencies(t *testing.T) {
	const others = "- [ ] T001 a\n- [ ] T002 b\n- [ ] T003 c\n- [ ] T009 last "
	for text, want := range map[string]string{
		"(depends on T001-T003 tests)":                                             "T001 T002 T003",
		"[depends on t1 and T003] like T002":                                       "T001 T003",
		"(after T001..T002)":                                                       "T001 T002",
		"(blocked by T002; blocks T003)":                                           "T002",
		"which depends on T001/003":                                                "T001 T003",
		"(depends on the schema (T001))":                                           "T001",
		"(Prereq: T002)":                                                           "T002",
		"(depende de T001)":                                                        "T001",
		"(dépend de T001\u2011T002)":                                               "T001 T002",
		"x. Зависит от T002, T003":                                                 "T002 T003",
		"（T001〜T002・T003 に依存）、T009 の前提":                                            "T001 T002 T003",
		"（T001 に依存しない）":                                                            "",
		"（依赖T001、T003）":                                                            "T001 T003",
		"\n  - **依赖任务**：T002":                                                      "T002",
		"\n  - 依赖注入: T002 会用到":                                                     "",
		"\n  - 依存パッケージを追加 (T002 で使う)":                                              "",
		"\n  - Agente: x · Dependências: T002":                                     "T002",
		"(依存: T002)":                                                               "T002",
		"\n  - **Depends on**: T001 (fixtures, unlike T002), T003":                 "T001 T003",
		"\n  **Blocking**: T001 | **Depends**: T002 | **See**: T003":               "T002",
		"\n  - Dependencies:\n    - T001\n    - T003 (types)\n  - T002 is like it": "T001 T003",
		"\n  - Dependencies: None (can run in parallel with T001)":                 "",
		"(depends on T001,\n  T003)":                                               "T001 T003",
		"Done. Also depends on T002":                                               "T002",
		"(does not depend on T001)":                                                "",
		"so that T002 depends on T001":                                             "",
		"Install dependencies for T001":                                            "",
		"\n  ```\n  depends on T001\n  ```":                                        "",
		"\n\n## Dependencies\n- T009 depends on T001":                              "",
	} {
		assert.Equal(t, want, strings.Join(parse(t, others+text).Tasks[3].DependsOn, " "), text)
	}
	kiro := parse(t, "- [ ] 1.1 a\n- [ ] 3.11 b\n- [ ] 4.1 c\n  - _Requirements: 3.11_\n  - _Depends: 1.1, Python 3.11_")
	assert.Equal(t, []string{"1.1"}, kiro.Tasks[2].DependsOn)
	table := parse(t, "| id | title | depends_on |\n|-|-|-|\n| T1 | Make a | - |\n| T2 | Make b | T1 |")
	assert.Equal(t, []string{"T1"}, table.Tasks[1].DependsOn)
}

func TestAnIDIsFoundWithoutItsPrefix(t *testing.T) {
	list := parse(t, "- [ ] WEB-T001 a\n- [ ] WEB-T002 b (depends on T001)\n- [ ] API-T001 c")
	assert.Equal(t, []string{"WEB-T001"}, list.Tasks[1].DependsOn)
	assert.Equal(t, []string{"004-T1"}, parse(t, "- [ ] 004-T1 a\n- [ ] 004-T2 b (depends on T1)").Tasks[1].DependsOn)
	i, err := list.Find("t2")
	require.NoError(t, err)
	assert.Equal(t, 1, i)
	_, err = list.Find("T001")
	assert.ErrorContains(t, err, "WEB-T001 on line 1, API-T001 on line 3")
}

func TestOptional(t *testing.T) {
	for text, want := range map[string]bool{"[ ]* 1.1 a": true, `[ ]\* 1.1 a`: true, "[ ] 1.1* a": true, "[ ] *1.1* a": false, "[ ] **1.1** a": false} {
		assert.Equal(t, want, parse(t, "- "+text).Tasks[0].Optional, text)
	}
}

func TestParallel(t *testing.T) {
	for text, want := range map[string]bool{
		"a [P] (2h)": true, "[P, US1] a": true, "a\n  - **Parallel**: Yes": true,
		"a\n  - **Parallel**: No": false, "Explain the [P] tag": false, "[P1] a": false,
	} {
		assert.Equal(t, want, parse(t, "- [ ] T1 "+text).Tasks[0].Parallel, text)
	}
}

func TestParallelBeforeABox(t *testing.T) {
	assert.True(t, parse(t, "### T1 a [P] [x]").Tasks[0].Parallel)
}

func TestAListWithNoTasksSaysWhy(t *testing.T) {
	for text, want := range map[string]string{
		"# Tasks\n- [ ] CHK001 Is it clear?":  "tasks.md:2: this checkbox is no task",
		"# Tasks\n\n    - [ ] Make a":         "tasks.md:3: the checkboxes in this code block are not tasks",
		"```markdown\n- [ ] T1 Make a\n```\n": "tasks.md:1: the checkboxes in this code block are not tasks",
	} {
		list := parse(t, text)
		assert.Empty(t, list.Tasks)
		assert.Contains(t, fmt.Sprint(list.Warnings), want)
	}
}

func TestWarnings(t *testing.T) {
	list := parse(t, "- [ ] T001 a (depends on T007)\n- [ ] T001 b\n\n```\ncode\n- [ ] T002 c\n")
	assert.ElementsMatch(t, []string{
		"tasks.md:1: T001 depends on T007, which is not in this list",
		"tasks.md:2: T001 is also the id of the task on line 1; neither can be run until one is renamed",
		"tasks.md:4: this code block or comment is never closed, so the checkboxes after it are not tasks",
	}, strings.Split(strings.Trim(strings.ReplaceAll(fmt.Sprint(list.Warnings), " tasks.md", "\ntasks.md"), "[]"), "\n"))
	assert.Empty(t, parse(t, read(t, "testdata/forms.md")).Warnings)
	assert.Len(t, parse(t, strings.Repeat("- [ ] T1 a\n", 1000)).Warnings, 51)
}

func TestRefusedFiles(t *testing.T) {
	var everyRange strings.Builder
	for i := range 2000 {
		fmt.Fprintf(&everyRange, "- [ ] T%d a (depends on T0-T1999)\n", i)
	}
	for text, want := range map[string]string{
		strings.Repeat("a", 5<<20+1):           "the limit is 5 MiB",
		`{"tasks": [{"id": 1, "title": "a"}]}`: "tasks.md: this is JSON; harness reads a list in Markdown",
		"\ufeff[\n  {\n    \"id\": 1,":         "this is JSON",
		`["a", "b"]`:                           "this is JSON",
		"\xff\xfe-\x00 \x00":                   "save it as UTF-8",
		"\n" + strings.Repeat("> ", 1000):      "tasks.md:2: this line is nested",
		strings.Repeat("a\n", 400_001):         "tasks.md:400001: the file has more than 400000 lines",
		strings.Repeat("- - - - a\n", 100_001): "tasks.md:100001: the file has more than 400000 lines",
		everyRange.String():                    "more than 1000000 dependencies",
	} {
		_, err := tasklist.Parse("tasks.md", []byte(text))
		assert.ErrorContains(t, err, want)
	}
}

// checkTicking ticks each task by itself, and wants one mark changed and nothing else.
func checkTicking(t *testing.T, text string, every int) {
	t.Helper()
	tasks := parse(t, text).Tasks
	for i := 0; i < len(tasks); i += every {
		list := parse(t, text)
		list.Tick(i)
		ticked, changed := list.Bytes()
		require.Equal(t, tasks[i].HasBox() && tasks[i].Status != tasklist.Completed, changed, tasks[i].ID)
		if !changed {
			continue
		}
		require.Len(t, ticked, len(text))
		var differences []int
		for at := range ticked {
			if ticked[at] != text[at] {
				differences = append(differences, at)
			}
		}
		require.Len(t, differences, 1, tasks[i].ID)
		assert.Equal(t, tasks[i].Line, 1+strings.Count(text[:differences[0]], "\n"))
		assert.Equal(t, tasklist.Completed, parse(t, string(ticked)).Tasks[i].Status)
	}
}

func TestTickingChangesOneByte(t *testing.T) {
	checkTicking(t, "\ufeff"+strings.ReplaceAll(read(t, "testdata/forms.md"), "\n", "\r\n")+"### T030 caf\xe9 [ ]\r\n>\t- [ ]\tT031 quoted\n- \\[ \\] T032 escaped", 1)
}

func TestTickingKeepsOddSpaces(t *testing.T) {
	list := parse(t, "-\u00a0[\u00a0]\u00a0T1\u00a0a\u00a0:\n-\u200b [ ] T2 b&nbsp;`&nbsp;`\n")
	list.Tick(0)
	list.Tick(1)
	ticked, _ := list.Bytes()
	assert.Equal(t, "-\u00a0[x]\u00a0T1\u00a0a\u00a0:\n-\u200b [x] T2 b&nbsp;`&nbsp;`\n", string(ticked))
	assert.Equal(t, "-\u00a0[\u00a0]\u00a0T1\u00a0a\u00a0:", list.Tasks[0].Text)
	assert.Equal(t, "b `&nbsp;`", list.Tasks[1].Title)
}

func TestRealLists(t *testing.T) {
	dir := testenv.Sample(t, "tasks")
	files, err := filepath.Glob(filepath.Join(dir, "*.md"))
	require.NoError(t, err)
	found := map[string]bool{}
	for _, file := range files {
		text := read(t, file)
		list := parse(t, text)
		assert.NotEmpty(t, list.Tasks, file)
		assert.Empty(t, list.Warnings, file)
		_, err := list.Select("all", false)
		assert.NoError(t, err, file)
		for _, task := range list.Tasks {
			assert.NotEmpty(t, task.Title, "%s %s", file, task.ID)
			found[fmt.Sprintf("%s\t%d\t%s\t%s", filepath.Base(file), task.Line, task.ID, task.Status)] = true
		}
		checkTicking(t, text, 25)
		assert.False(t, list.NamesByPlace(), file)
	}
	expected := rows(read(t, filepath.Join(dir, "expected.tsv")))
	require.NotEmpty(t, expected)
	for _, row := range expected {
		assert.True(t, found[row], row)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(read(f, "testdata/forms.md"), "T001-T003, phase 2 US1 next")
	f.Add("- [ ] 1. a\n  - [ ]* 1.1 b\n    - _Depends: 2_\n- [ ] 2. c", "all")
	f.Add("| ID | a b | [ ] |\n|-|-|-|\n| T1 | c d | [ ] |\n**Phase 1**\n### Task 2 [x]\nStatus: done", "phases 1-2")
	f.Add("### T1 a\n- \\[ \\] T1 b\n  ```md\n```sh\n  ```\n- [ ] T2 c\n- [ ] T1-T2 d", "t1")
	f.Add("## Phase Two\n1. [ ] a\n## 3. b\n1. [-] c\n- [ ] V.1* d", "phase 2")
	f.Add("## a\n- [ ] b\n  - [\u00a0] c\n- [x] b\n## Phase\u00a02 (after Phase 1)\n[ ] S3 d", "all")
	f.Fuzz(checkAnyInput)
}

// checkAnyInput wants only unfinished tasks selected, and the same tasks after ticking them all.
func checkAnyInput(t *testing.T, text, what string) {
	list, err := tasklist.Parse("tasks.md", []byte(text))
	if err != nil {
		return
	}
	if selection, err := list.Select(what, false); err == nil {
		for _, phase := range selection.Phases {
			for _, task := range phase.Tasks {
				require.False(t, task.Status.Finished())
				_, err := list.Find(task.ID)
				require.NoError(t, err)
			}
		}
	}
	for i := range list.Tasks {
		require.Positive(t, list.Tasks[i].Line)
		list.Background(i)
		list.Tick(i)
	}
	ticked, _ := list.Bytes()
	after := parse(t, string(ticked))
	require.Equal(t, show(list.Tasks, id), show(after.Tasks, id))
	for i, task := range after.Tasks {
		require.True(t, !list.Tasks[i].HasBox() || task.Status == tasklist.Completed, task.ID)
	}
}

func BenchmarkParse(b *testing.B) {
	for _, size := range []int{1000, 10000} {
		var text strings.Builder
		for i := 1; i <= size; i++ {
			if i%25 == 1 {
				fmt.Fprintf(&text, "\n## Phase %d: User Story %d - Shelves\n\n**Goal**: shelves load and save\n\n", i/25+1, i/25%9+1)
			}
			fmt.Fprintf(&text, "- [ ] T%03d [P] [US1] Create the `Shelf` model with its checks in src/models/shelf%d.go", i, i)
			if i%5 == 0 {
				fmt.Fprintf(&text, " (depends on T%03d, T%03d)", i-2, i-1)
			}
			text.WriteString("\n")
		}
		b.Run(fmt.Sprint(size, " by goldmark alone"), func(b *testing.B) {
			for b.Loop() {
				goldmark.DefaultParser().Parse(markdown.NewReader([]byte(text.String())))
			}
		})
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			for b.Loop() {
				if list := parse(b, text.String()); len(list.Tasks) != size {
					b.Fatalf("found %d tasks", len(list.Tasks))
				}
			}
		})
	}
}
