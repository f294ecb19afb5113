package tasklist_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestALineThatIsMeantAsATaskAndIsNoneGetsAWarning(t *testing.T) {
	const kiro, specKit = "- [ ] 1. a\n  - _Requirements: 1.1_", "- [ ] T001 a\n"
	for text, want := range map[string]string{
		kiro + "- [ ] 2.\n Make b":                                        "2: 2 is no task, since its checkbox and id do not start one line",
		kiro + "- [x] 2\r\n. Make b":                                      "2: 2 is no task",
		kiro + "\n- [\n ] 2. Make b":                                      "3: 2 is no task",
		kiro + "\n- [ ]\n 2. Make b":                                      "3: 2 is no task",
		"- [ ] T001 a.go- [ ] T002 b":                                     "1: T002 is no task",
		specKit + "– [ ] T002 b":                                          "2: T002 is no task",
		specKit + "\ufeff- [ ] T002 b":                                    "2: T002 is no task",
		specKit + "\x1b[32m- [ ] T002 b":                                  "2: this line has a terminal's colour codes",
		specKit + "### \x1b[1mT002\x1b[0m b":                              "2: this line has a terminal's colour codes",
		specKit + "```\n### Task 2: b\n":                                  "2: this code block or comment is never closed",
		specKit + "~~~\n1. [ ] T002 b\n~~~sh\nmake\n~~~\nThe end.":        "2: this code block or comment is never closed",
		specKit + "```\na\n```\n```\n- [ ] T002 b\n```\nc\n```\nThe end.": "5: the file's code fences do not pair up",
		specKit + "- [ ] TXXX b":                                          "2: this checkbox is no task, since it does not start with an id such as T001",
		specKit + "- [ ] NEW T002 b":                                      "2: this checkbox is no task",
		specKit + "- [ ] FIX-1 b":                                         "2: this checkbox is no task",
		specKit + "- ⬜ T002 b":                                            "2: T002 is no task, since it has no checkbox",
		specKit + "```\n- [ ] T002 b\n```sh\nmake\n```\n- [ ] T003 c":     "2: this code block or comment is never closed",
	} {
		list := parse(t, text)
		assert.Len(t, list.Warnings, 1, text)
		assert.Contains(t, fmt.Sprint(list.Warnings), "tasks.md:"+want, text)
		_, err := list.Find("2")
		assert.ErrorContains(t, err, "See line "+want, text)
	}
}

func TestOtherCheckboxesGetNoWarning(t *testing.T) {
	for _, rest := range []string{
		"  - [ ] a step\n  - [ ] 1. another",
		"\nCheckpoint:\n- [ ] It builds",
		"- [x] Done without an id\n- [ ] ~~Dropped~~",
		"- [ ] SC-001 holds\n- [ ] T001-T002 are done",
		"\n### T001 a, in detail",
		"- T009 was merged into T001",
		"\nSubtasks: [ ] T001 [ ] T002\n\nWrite `- [ ] T009 Title`, and read a[x] 3.1 times.",
		"<!--\n- [ ] T009 c\n-->\n````\n- [ ] T009 c\n```sh\n```\n````\nThe end.",
	} {
		assert.Empty(t, parse(t, "- [ ] T001 a\n- [ ] T002 b\n"+rest).Warnings, rest)
	}
}
