package render

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/agentharness/agent-harness/config"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/run"
)

func TestAConventionalSubject(t *testing.T) {
	for subject, want := range map[string]string{
		"Add the shelf.":                     "feat: add the shelf",
		"Fix 1 failing check":                "fix: 1 failing check",
		"Write a contract test for /shelves": "test: write a contract test for /shelves",
		"Update the README":                  "docs: update the README",
		"Rename `a` to `b`":                  "refactor: rename `a` to `b`",
		"HttpClient retries":                 "feat: HttpClient retries",
		"Fix(api): Return 404":               "fix(api): return 404",
		"Note: it sags":                      "feat: note: it sags",
		"Élargir":                            "feat: élargir",
	} {
		assert.Equal(t, want, styled(conventional, subject))
		assert.Equal(t, subject, styled("plain", subject))
	}
}

func TestTheTrailersOfACommit(t *testing.T) {
	r := &run.Run{Request: run.Request{Agent: "claude", By: forge.User{Login: "writer"}}, Model: "opus"}
	author := git.Committer{Name: "harness[bot]", Email: "1+harness[bot]@users.noreply.example"}
	const signOff = "Signed-off-by: harness[bot] <1+harness[bot]@users.noreply.example>\n"
	plain, strict := Commits{Author: author}, Commits{Commits: config.Commits{Style: conventional, SignOff: true}, Author: author}

	const trailers = "\n\nTask: T1\nRequested-by: writer\nAssisted-by: claude:opus\n"
	assert.Equal(t, "T1: Paint it"+trailers, plain.Work(r, plain.TaskSubject("T1", "Paint it"), Trailer{"Task", "T1"}))
	assert.Equal(t, "feat: paint it"+trailers+signOff, strict.Work(r, strict.TaskSubject("T1", "Paint it"), Trailer{"Task", "T1"}))
	assert.Equal(t, "Record T1\n", plain.Chore("Record T1"))
	assert.Equal(t, "chore: record T1\n\n"+signOff, strict.Chore("Record T1"))
	assert.Equal(t, "Paint it\n\nAssisted-by: codex\n", plain.Work(&run.Run{Request: run.Request{Agent: "codex"}}, "Paint it"))
}
