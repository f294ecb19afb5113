package story

import (
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/test/scripted"
	"github.com/agentharness/agent-harness/internal/test/testenv"
)

// Stage is a repository on any forge, in which a writer plays the story of Autopilot.
type Stage interface {
	// OnMain commits files, given as paths and contents.
	OnMain(subject string, files ...string)
	// Order comments on a new issue.
	Order(command string)
	// BotPulls lists the bot's pull requests, oldest first.
	BotPulls() []forge.Pull
	// FileAt is empty if the commit or branch lacks the file.
	FileAt(commit, path string) string
	PostStatus(commit string, passed bool)
	// Judge reviews a pull request at its head, with a remark on the first line of a file unless path is empty.
	Judge(pull forge.Pull, verdict forge.Review, path, remark string)
	AskedToReview(pull int) bool
	// Said joins the bot's comments on a pull request.
	Said(pull int) string
}

// AutopilotRules has phase N write the file partN, and make the three repairs.
var AutopilotRules = []scripted.Rule{
	scripted.On("# Resolve a restack conflict", scripted.Write("part2", "part 2, and the trunk's\n")),
	{When: []string{"# Fix this pull request", "is the failing check"}, Do: []scripted.Action{scripted.Write("part3", "part 3, mended\n"), scripted.Say("C1: mended it")}},
	Fixing(scripted.Write("part1", "the first part\n"), scripted.Say("R1: reworded it")),
	scripted.Always(scripted.Run(`n=$(($(ls | grep -c '^part') + 1)); echo "part $n" > part$n`)),
}

var lastOpenBox = regexp.MustCompile(`(?s)^(.*\n- )\[x\]`)

// realList is another project's list of five phases, with the last task of each left to do.
func realList(t *testing.T) string {
	data, err := os.ReadFile(testenv.Sample(t, "tasks", "zhqin020__FCT-AutoQuery__0002-save-json-batch-scrape.md"))
	require.NoError(t, err)
	phases := strings.Split(Ticked(string(data)), "\n## Phase")
	for i := 1; i < len(phases); i++ {
		phases[i] = lastOpenBox.ReplaceAllString(phases[i], "$1[ ]")
	}
	return strings.Join(phases, "\n## Phase")
}

// Autopilot takes a task list to the trunk with one comment. On the way a check fails in the middle, a review
// at the top asks for a change at the bottom, and the trunk gets a conflict. People only review.
func Autopilot(t *testing.T, s Stage, pace time.Duration) {
	list := realList(t)
	s.OnMain("add the spec", TasksFile, list, ".agent-harness.yml", "version: 1\nrun:\n  verify: test -s part1\n")
	s.Order("/harness run all --stack --land")

	var pulls []forge.Pull
	passed := map[string]bool{}
	// until is the CI meanwhile, which fails where part3 is as it was first written.
	until := func(what string, happened func() bool) {
		t.Helper()
		for deadline := time.Now().Add(Patience); ; time.Sleep(pace) {
			pulls = s.BotPulls()
			for _, pull := range pulls {
				if _, ran := passed[pull.Head]; !ran {
					passed[pull.Head] = s.FileAt(pull.Head, "part3") != "part 3"
					s.PostStatus(pull.Head, passed[pull.Head])
				}
			}
			if len(pulls) == 5 && happened() {
				return
			}
			require.False(t, time.Now().After(deadline), "still waiting until %s", what)
		}
	}
	says := func(i int, text string) bool { return strings.Contains(s.Said(pulls[i].Number), text) }

	until("the check is mended", func() bool { return passed[pulls[4].Head] && says(4, "Waiting for the approval") })
	for _, pull := range pulls[1:4] {
		s.Judge(pull, forge.Approved, "", "")
	}
	s.Judge(pulls[4], forge.ChangesRequested, "part5", "In part1, say that it is the first.")
	until("the bottom has the change", func() bool {
		return s.FileAt(pulls[0].Head, "part1") == "the first part" && s.FileAt(pulls[4].Head, "part1") == "the first part" && s.AskedToReview(pulls[4].Number)
	})
	require.Equal(t, forge.Open, pulls[0].State, "nobody has approved it")

	s.OnMain("write a second part", "part2", "the trunk's\n")
	s.Judge(pulls[4], forge.Approved, "", "")
	s.Judge(pulls[0], forge.Approved, "", "")
	until("the conflict is resolved", func() bool {
		return s.FileAt(pulls[1].Head, "part2") == "part 2, and the trunk's" && says(1, "a new approval, since its diff has changed")
	})
	require.Equal(t, []forge.PullState{forge.Merged, forge.Open}, []forge.PullState{pulls[0].State, pulls[1].State})

	s.Judge(pulls[1], forge.Approved, "", "")
	until("all are merged", func() bool { return pulls[4].State == forge.Merged })
	for path, want := range map[string]string{"part1": "the first part", "part2": "part 2, and the trunk's", "part3": "part 3, mended", "part4": "part 4", "part5": "part 5"} {
		require.Equal(t, want, s.FileAt("main", path))
	}
	require.Equal(t, strings.TrimSpace(Ticked(list)), s.FileAt("main", TasksFile))
	var repairs []int
	for _, pull := range pulls {
		require.True(t, passed[pull.Head], "#%d was merged at a green head", pull.Number)
		repairs = append(repairs, strings.Count(s.Said(pull.Number), "began this, as repair"))
	}
	require.Equal(t, []int{0, 1, 1, 0, 1}, repairs)
}
