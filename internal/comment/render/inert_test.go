package render

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// actedOn is what the forges and CI services look for in a commit's message, by their documents and sources.
var actedOn = map[string]*regexp.Regexp{
	"a reference":           regexp.MustCompile(`[#!&]\d|\b(?i:GH|GL)-\d|\[(issue|work_item):`),
	"an address":            regexp.MustCompile(`/(issues|issues/incident|pull|pulls|merge_requests|work_items)/\d`),
	"a tracker's key":       regexp.MustCompile(`\b(?i:clos(e[sd]?|ing)|fix(e[sd]|ing)?|resolv(e[sd]?|ing)|implement(s|ed|ing)?):? +(issues? +)?[A-Z][A-Z0-9_]+-\d`),
	"a mention or time":     regexp.MustCompile(`(^|\W)@[\w-]`),
	"an order to skip CI":   regexp.MustCompile(`(?i)\[(ci[ _-]?skip|skip[ _-]?ci|no ci|skip (actions|azp)|actions skip)]|skip-checks: ?true|\*\*\*NO_CI\*\*\*`),
	"an order to fold":      regexp.MustCompile(`(fixup|squash|amend)! `),
	"an order to be drafts": regexp.MustCompile(`(?i)^\s*(draft:|wip:|\[draft]|\(draft\))`),
}

func FuzzACommitMessageOrdersNothing(f *testing.F) {
	for _, seed := range []string{
		"fixes #1", "Closes: team/shelf#12, !3 and &4", "reopens #1#2#3", "resolves GH-7", "Implements gl-7", "closes [issue:5] [work_item:a/b/6]",
		"fixes https://github.com/a/b/issues/1", "see www.github.com/a/b/pull/2", "Closing http://h/g/p/-/issues/incident/3", "h/-/work_items/4",
		"Fix PROJ-12", "Implement issue AB_1-2", "@all @a/b (@c) @@d @-e", "#1 @2h",
		"[skip ci]", "[CI SKIP]", "[[ci_skip]", "[skip-ci][no ci]", "[skip actions] [actions skip]", "[skip\nci]", "[skip\x00 ci]", "***NO_CI***",
		"x\n\n\nskip-checks: true", "skip-checks:true", "fixup! a", "a squash! b", "amend! c", "Draft: a", " [draft] a", "wip: a", "#\x1b[0m1", "#\u202e1",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		message := CommitMessage(text, Trailer{"Spec", text})
		for what, pattern := range actedOn {
			require.NotRegexp(t, pattern, message, what)
		}
		require.LessOrEqual(t, strings.Count(message, "\n"), 3)
		require.Equal(t, strings.ReplaceAll(text, joiner, ""), strings.ReplaceAll(Inert(text), joiner, ""), "it reads the same")
		require.Equal(t, Inert(text), Inert(Inert(text)))
	})
}

func TestAnOrdinaryMessageIsLeftAsItIs(t *testing.T) {
	for _, subject := range []string{
		"T003: Add app/[id]/page.tsx [P]", "GW-001: Fix the C# client!", "2.1: Write to ops@example.com", "T1: Read https://example.com/a in src/issues/list.go",
	} {
		require.Equal(t, subject+"\n\nSpec: 001-shelf\nTask: GW-001\n", CommitMessage(subject, Trailer{"Spec", "001-shelf"}, Trailer{"Task", "GW-001"}))
	}
}
