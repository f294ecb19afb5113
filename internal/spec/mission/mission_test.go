package mission

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

const tidy = `{
  "mission_id": "m-1",
  "mission_root": "Report on <jars> & lids",
  "status": "IN_PROGRESS",
  "clarifications": [
    {
      "question": "When?",
      "answer": "May"
    }
  ],
  "tasks": [
    {
      "id": "1",
      "description": "Count the jars",
      "context": {
        "notes": "top shelf"
      },
      "use_case": "research",
      "success_criteria": "Each jar\nEach lid",
      "output_artifacts": [
        "out/jars.md"
      ],
      "status": "COMPLETE",
      "effort": 12345678901234567890
    },
    {
      "id": "2",
      "description": "Write it up",
      "context": {},
      "use_case": "other",
      "success_criteria": "",
      "output_artifacts": [],
      "depends_on": [
        "1"
      ],
      "status": "PENDING"
    }
  ],
  "owner": {
    "z": 1,
    "a": 2
  }
}
`

const untidy = `{"owner":{"z":1,"a":2},"Status":"in progress","missionId":"m-1","MISSION_ROOT":" Report on <jars> & lids ","clarifications":{"When?":"May"},
"tasks":[{"effort":12345678901234567890,"id":1,"description":"Count the jars","context":"top shelf","use_case":"Research",
"successCriteria":["Each jar","Each lid"],"output_artifacts":".\\out\\jars.md","status":"Completed"},
{"id":2.0,"description":"Write it up","context":null,"depends_on":1}]}`

func parse(t *testing.T, text string) *Mission {
	t.Helper()
	m, err := Parse("mission.json", []byte(text))
	require.NoError(t, err)
	return m
}

func TestAnUntidyFileIsWrittenInTheOneForm(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(untidy)
	require.NoError(t, err)
	for name, text := range map[string]string{
		"tidy": tidy, "untidy": untidy, "UTF-16": utf16, "Windows": "\ufeff" + strings.ReplaceAll(tidy, "\n", "\r\n"),
		"blanks":            strings.NewReplacer(`"context":null`, `"success_criteria":{},"output_artifacts":{}`, `"tasks"`, `"questions":"","tasks"`).Replace(untidy),
		"one clarification": strings.Replace(untidy, `{"When?":"May"}`, `{"question":"When?","answer":"May"}`, 1),
		"other names":       strings.NewReplacer(`"tasks"`, `"features"`, `"depends_on":1`, `"depends_on":[ ],"dependencies":["1"]`).Replace(untidy),
	} {
		m := parse(t, text)
		assert.Equal(t, tidy, string(m.Bytes()), name)
		assert.Equal(t, parse(t, tidy).Digest(), m.Digest(), name)
		assert.Empty(t, m.Warnings, name)
	}
}

func TestWhatIsMissingIsFilledIn(t *testing.T) {
	const bare = `{"mission_root":"Tidy up","tasks":["Sweep",{"title":"Mop","sucess_criteria":"It shines"}]}`
	m := parse(t, bare)
	assert.Regexp(t, `^[0-9a-f-]{36}$`, m.ID)
	assert.Equal(t, m.ID, parse(t, bare).ID)
	assert.Equal(t, Planning, m.Status)
	assert.Equal(t, []string{"1 Sweep", "2 Mop"}, []string{m.Features[0].ID + " " + m.Features[0].Title(), m.Features[1].ID + " " + m.Features[1].Title()})
	require.Len(t, m.Warnings, 1)
	assert.Contains(t, m.Warnings[0].Message, "is it meant to be success_criteria?")
	assert.Equal(t, m.Digest(), parse(t, string(m.Bytes())).Digest())
	assert.Equal(t, InProgress, parse(t, `{"status":"COMPLETE","tasks":["Sweep"]}`).Status)
	assert.Equal(t, Complete, parse(t, `{"status":"IN_PROGRESS","tasks":[{"description":"Sweep","status":"done"}]}`).Status)
}

func TestWhatIsSaidOfAnArtifactIsKept(t *testing.T) {
	written := parse(t, `{"tasks":[{"description":"x","output_artifacts":[{"path":"a.md","min_words":500},"b.md"]}]}`).Bytes()
	feature := parse(t, string(written)).Features[0]
	assert.Equal(t, []string{"a.md", "b.md"}, feature.Artifacts)
	assert.JSONEq(t, `{"artifact_details":[{"path":"a.md","min_words":500},"b.md"]}`, feature.Details())
}

func TestFaultsNameTheirCause(t *testing.T) {
	features := func(n int) string { return `{"tasks":[` + strings.Repeat(`"x",`, n-1) + `"x"]}` }
	artifact := func(path string) string {
		return fmt.Sprintf("{\"tasks\":[{\"description\":\"x\",\n\"output_artifacts\":[%q]}]}", path)
	}
	faults := map[string]string{
		"":                                 "the file is empty",
		"{\n\"tasks\": [],\n}":             "mission.json:3: this is not valid JSON: invalid character '}'",
		"```json\n{}\n```":                 "mission.json:1: this is not valid JSON",
		"{\n\"mission_root\":\"caf\xe9\"}": "mission.json:2: this is not UTF-8",
		strings.Repeat("[", 20_000):        "exceeded max depth",
		`[]`:                               "must be an object",
		`{"level":1}`:                      "this is not a mission",
		`{"tasks":"many"}`:                 "must be a list",
		`{"tasks":[],"Tasks":["x"]}`:       "tasks is given twice",
		`{"status":"APPROVED","tasks":[]}`: `status is "APPROVED"; it must be PLANNING, IN_PROGRESS or COMPLETE`,
		`{"tasks":[{"id":7}]}`:             "feature 7 has no description",
		`{"tasks":[{"id":"all","description":"x"}]}`:                               `the id "all" will not do`,
		"{\"tasks\":[\"x\",\n{\"id\":1,\"description\":\"y\"}]}":                   `mission.json:2: the id "1" is also that of the feature on line 1`,
		`{"tasks":[{"description":"x","depends_on":[9]}]}`:                         `depends on "9", which is no feature's id`,
		`{"tasks":[{"description":"x","context":{"prior_artifacts":["../key"]}}]}`: "leaves the repository",
		`{"questions":["a","b","c","d","e"]}`:                                      "there are 5 questions, and the limit is 4",
		`{"questions":[{"question":"a","options":[{}]}]}`:                          `an option has no "label"`,
		features(MaxFeatures + 1):                                                  "there are 501 features, and the limit is 500",
	}
	for _, path := range []string{"../x", "a/../../x", "/etc/passwd", `..\x`, `C:\x`, "~/x", "{a,..}/x", ".git/config", "a/.GIT/x"} {
		faults[artifact(path)] = fmt.Sprintf("mission.json:2: the artifact %q leaves the repository", path)
	}
	for text, want := range faults {
		_, err := Parse("mission.json", []byte(text))
		assert.ErrorContains(t, err, want)
	}
	assert.Len(t, parse(t, features(MaxFeatures)).Features, MaxFeatures)
	assert.Equal(t, []string{"b/x..y.md"}, parse(t, artifact("a/../b/x..y.md")).Features[0].Artifacts)
}

func TestAnAgentsDraftApprovesAndCompletesNothing(t *testing.T) {
	earlier := parse(t, tidy)
	draft := parse(t, strings.NewReplacer("PENDING", "COMPLETE", "May", "June", "m-1", "m-2", `"tasks"`, `"questions":["when?","Who?"],"tasks"`).Replace(tidy))
	draft.Propose(earlier)
	assert.Equal(t, []Status{Planning, Complete, Pending}, []Status{draft.Status, draft.Features[0].Status, draft.Features[1].Status})
	assert.Equal(t, "m-1", draft.ID)
	assert.Equal(t, earlier.Clarifications, draft.Clarifications)
	assert.Equal(t, []Question{{Question: "Who?", Options: []Option{}}}, draft.Questions)

	changed := parse(t, strings.Replace(tidy, "Each lid", "Each cork", 1))
	changed.Propose(earlier)
	assert.Equal(t, Pending, changed.Features[0].Status)
	assert.NotEqual(t, earlier.Digest(), changed.Digest())
	assert.Equal(t, earlier.Digest(), parse(t, strings.Replace(tidy, "PENDING", "COMPLETE", 1)).Digest())
}

const interview = `{"questions":[
{"question":"Size?","header":"Size","options":[{"label":"Small","description":"A page"},{"label":"Large"}]},
{"question":"Parts?","options":["Jars","Lids","Corks"],"multiSelect":true},
{"question":"When?","options":["Now"]}]}`

func TestAnswers(t *testing.T) {
	m := parse(t, interview)
	const all = "Large | Jars; Corks | last quarter"
	for text, want := range map[string]string{
		`1b 2a,c 3 "last quarter"`:               all,
		"1B, 2A, C; 3 “last quarter”.":           all,
		"1. b\n2) a and c\n3: last quarter":      all,
		"- Q1: b\n- Q2: a c\n- 3 'last quarter'": all,
		`3"last quarter" 2ac 1 b`:                all,
		"1 – b\n2 (a)\n3 C#":                     "Large | Jars | C#",
		"1. **b)**\n2: Option C.":                "Large | Corks",
		`2a,"and tins"`:                          "Jars; and tins",
		`3 a lot later`:                          "a lot later",
		`1 yes 2 no`:                             "refused: it is not clear where",
		`1. Large, 3. soon`:                      "refused: it is not clear where",
		`1 "about 2 pages"`:                      "about 2 pages",
		"1 about 2 pages\n2b":                    "about 2 pages | Lids",
		`1 2 pages, or 3.5`:                      "2 pages, or 3.5",
		`3 no`:                                   "no",
		`3 the last 2 quarters`:                  "the last 2 quarters",
		`3 "2024" 1a.`:                           "Small | 2024",
		`3 "it's 5\" wide, 1a"`:                  `refused: does not begin with a question's number`,
		`4a`:                                     "refused: Question 4 was not asked",
		`0a`:                                     "refused: Question 0 was not asked",
		`1c`:                                     "refused: Question 1 has no option c: the last is b",
		`1a,b`:                                   "refused: Question 1 takes one option",
		`1a 1b`:                                  "refused: answered twice",
		`1`:                                      "refused: has no answer",
		`3 last quarter 1a`:                      "refused: it is not clear where",
		`1a please`:                              "refused: Put your own words in quotes",
		`yes`:                                    "refused: does not begin with a question's number",
	} {
		answers, err := m.Answer(text, strings.TrimSpace)
		if cause, refused := strings.CutPrefix(want, "refused: "); refused {
			assert.ErrorContains(t, err, cause, text)
			continue
		}
		var got []string
		for _, answer := range answers {
			got = append(got, answer.Answer)
		}
		assert.NoError(t, err, text)
		assert.Equal(t, want, strings.Join(got, " | "), text)
	}

	answers, err := m.Answer("2b", strings.TrimSpace)
	require.NoError(t, err)
	assert.Equal(t, []string{"Size?", "When?"}, m.Answered(answers).Skipped)
	for line, want := range map[string]string{"a, c": "Jars; Corks", "plan 2 b": "plan 2 b", "a few": "a few", `"b"`: "b"} {
		reply, err := m.Questions[1].Reply(2, line)
		assert.NoError(t, err, line)
		assert.Equal(t, want, reply.Answer)
	}
	m.Clarify(answers)
	m.Clarify(answers)
	assert.Equal(t, []Clarification{{Question: "Parts?", Answer: "Lids"}}, m.Clarifications)
	_, err = m.Answer("1a", strings.TrimSpace)
	assert.ErrorContains(t, err, "No question is open")
}

func TestApprovalIsOfThePlanThatWasShown(t *testing.T) {
	at := func(minute int64) time.Time { return time.Unix(60*minute, 0) }
	var gate Gate
	assert.True(t, gate.WasShown(1, "by hand", at(0)))
	gate.Show(1, "first", at(1))
	gate.Show(1, "second", at(3))
	gate.Show(1, "second", at(9))
	assert.True(t, gate.WasShown(1, "second", at(4)))
	assert.False(t, gate.WasShown(1, "second", at(2)), "it was written before that was shown")
	assert.False(t, gate.WasShown(1, "first", at(4)), "the file was put back unseen")
	assert.False(t, gate.WasShown(2, "third", at(4)), "it was changed on another branch")
	gate.Show(2, "third", at(5))
	assert.True(t, gate.WasShown(1, "second", at(6)))

	m := parse(t, tidy)
	assert.Empty(t, gate.ApprovedDigest(m), "the file's own word is not enough")
	gate.Approve(1, m.Digest(), at(7))
	assert.Equal(t, m.Digest(), gate.ApprovedDigest(m))
	gate.Show(2, "fourth", at(8))
	assert.Equal(t, m.Digest(), gate.ApprovedDigest(m), "another pull request has another plan")
	m.Status = Planning
	assert.Empty(t, gate.ApprovedDigest(m))
	gate.Show(1, "revised", at(9))
	assert.Empty(t, gate.ApprovedDigest(parse(t, tidy)), "the plan that was revised away has been put back")
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{tidy, untidy, interview, `{"tasks":{"a b":{"name":"x","outputs":[{"path":"y"}]}},"clarifications":["x",{"q":{"answer":[1]}}]}`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if m, err := Parse("mission.json", []byte(text)); err == nil {
			require.Equal(t, string(m.Bytes()), string(parse(t, string(m.Bytes())).Bytes()))
		}
	})
}
