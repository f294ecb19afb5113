package tasklist_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/agentharness/agent-harness/internal/spec/tasklist"
)

func TestAChecklistWithNoIDs(t *testing.T) {
	for name, c := range map[string]struct{ text, want string }{
		"flat":            {"- [x] a\n- [ ] b\n* [-] c\n- [ ] ~~d~~\n- [ ]\n- no box", "1/1 completed a; 2/1 pending b; 3/1 skipped c; 4/1 skipped d"},
		"nested":          {"- [ ] a\n  - [ ] b\n    - [ ] c\n  - note\n    - [ ] d\n- [ ] e", "1/1 pending a; 1.1/1 pending b; 1.1.1/1 pending c; 1.2/1 pending d; 2/1 pending e"},
		"in sections":     {"# Plan\n## Store\n- [ ] a\n## Checklist\n- [ ] b", "1/1 pending a; 2/2 pending b"},
		"in phases":       {"## Phase 3\n- [ ] a\n## Phase 7\n- [ ] b", "1/3 pending a; 2/7 pending b"},
		"one number":      {"1. [ ] a\n1. [ ] b", "1/1 pending a; 2/1 pending b"},
		"no bullets":      {"[ ] a\n[x] b\n\n### [ ] c", "1/1 pending a; 2/1 completed b; 3/1 pending c"},
		"words like ids":  {"- [ ] S3 bucket\n- [ ] S3 policy\n- [ ] a\n- [ ] b\n- [ ] 80% covered", "1/1 pending S3 bucket; 2/1 pending S3 policy; 3/1 pending a; 4/1 pending b; 5/1 pending 80% covered"},
		"a version":       {"- [ ] a\n- [ ] 2.0 notes\n- [ ] b", "1/1 pending a; 2/1 pending 2.0 notes; 3/1 pending b"},
		"markup":          {"- [ ] **Store**: a\n- [ ] `b.go` [P]\n- [ ] [c](c.md)\n- [x](x.md) is a link", "1/1 pending Store: a; 2/1 pending `b.go`; 3/1 pending [c](c.md)"},
		"code and hidden": {"- [ ] a\n```\n- [ ] b\n```\n<!--\n- [ ] c\n-->", "1/1 pending a"},
	} {
		list := parse(t, c.text)
		assert.Equal(t, c.want, show(list.Tasks, func(k tasklist.Task) string { return fmt.Sprint(k.ID, "/", k.Phase, " ", k.Status, " ", k.Title) }), name)
		assert.Empty(t, list.Warnings, name)
		checkTicking(t, c.text, 1)
	}
}

// Only one task is sought, as a run does, so the others cannot help by being taken.
func TestATaskWithNoIDIsFoundAgain(t *testing.T) {
	const was = "## Shop\n- [ ] Add the loader test\n- [ ] Add the saver test\n- [ ] Deploy\n## Blog\n- [ ] Add feeds\n- [ ] Deploy\n"
	edit := func(old, now string) string { return strings.Replace(was, old, now, 1) }
	for name, c := range map[string]struct{ id, now, want string }{
		"pushed down":              {"2", edit("Shop\n", "Shop\n- [ ] New\n"), "3"},
		"moved to another section": {"4", edit("## Blog\n- [ ] Add feeds\n", "- [ ] Add feeds\n## Blog\n"), "4"},
		"reworded where it stands": {"2", edit("saver test", "saver test too"), "2"},
		"removed":                  {"1", edit("- [ ] Add the loader test\n", ""), ""},
		"its twin takes its place": {"5", edit("Shop\n", "Shop\n- [ ] New\n- [ ] Newer\n"), "7"},
		"only its twin is left":    {"3", edit("- [ ] Deploy\n", ""), ""},
		"it gets a twin":           {"4", edit("Shop\n", "Shop\n- [ ] Add feeds\n"), "5"},
		"a twin beside it":         {"5", was + "- [ ] Deploy\n", ""},
		"the list gets ids":        {"4", "- [ ] T4 Other\n- [ ] T9 Add feeds", "T9"},
	} {
		old, now := parse(t, was), parse(t, c.now)
		i, err := old.Find(c.id)
		assert.NoError(t, err)
		var labels []tasklist.Label
		for _, task := range now.Tasks {
			labels = append(labels, task.Label())
		}
		got := ""
		if at := tasklist.Match([]tasklist.Label{old.Tasks[i].Label()}, labels, tasklist.Reworded)[0]; at >= 0 {
			got = labels[at].ID
		}
		assert.Equal(t, c.want, got, name)
	}
}
