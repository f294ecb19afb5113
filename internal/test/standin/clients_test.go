package standin_test

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/test/forgetest"
	"github.com/agentharness/agent-harness/internal/test/standin"
	"github.com/agentharness/agent-harness/internal/test/testenv"
)

// vendorClient is a forge's own program, and the arguments that follow "api".
type vendorClient struct {
	program              string
	env                  []string
	list, comment, merge []string
}

func TestGitHubsOwnClient(t *testing.T) {
	s := newScene(t, standin.GitHub)
	repo := s.APIURL + "/repos/team/widgets"
	vendorClient{
		program: "gh",
		env:     []string{"GH_HOST=127.0.0.1", "GH_ENTERPRISE_TOKEN=" + s.Writer.Token, "GH_NO_UPDATE_NOTIFIER=1", "GH_TELEMETRY=false"},
		list:    []string{repo + "/pulls"},
		comment: []string{repo + "/issues/1/comments"},
		merge:   []string{repo + "/pulls/1/merge", "-f", "merge_method=squash"},
	}.listsCommentsAndMerges(t, s)
}

func TestGitLabsOwnClient(t *testing.T) {
	s := newScene(t, standin.GitLab)
	const requests = "projects/team%2Fwidgets/merge_requests"
	vendorClient{
		program: "glab",
		env: []string{
			"GITLAB_HOST=" + s.URL, "GLAB_API_PROTOCOL=http", "API_PROTOCOL=http", "GITLAB_TOKEN=" + s.Writer.Token,
			"GLAB_CHECK_UPDATE=false", "CHECK_UPDATE=false", "GLAB_SEND_TELEMETRY=false",
		},
		list:    []string{requests},
		comment: []string{requests + "/1/notes"},
		merge:   []string{requests + "/1/merge", "-F", "squash=true"},
	}.listsCommentsAndMerges(t, s)
}

func (c vendorClient) listsCommentsAndMerges(t *testing.T, s *forgetest.Scene) {
	program, home := testenv.Program(t, c.program), t.TempDir()
	api := func(args []string, more ...string) string {
		cmd := exec.CommandContext(t.Context(), program, slices.Concat([]string{"api"}, args, more)...)
		// The stand-in is the proxy too, so that nothing can leave this machine.
		cmd.Env = append([]string{"HTTPS_PROXY=" + s.URL, "HTTP_PROXY=" + s.URL, "HOME=" + home, "PATH=" + os.Getenv("PATH"), "DO_NOT_TRACK=1"}, c.env...)
		cmd.Dir = home
		var stderr strings.Builder
		cmd.Stderr = &stderr
		out, err := cmd.Output()
		require.NoError(t, err, stderr.String())
		return string(out)
	}
	s.SetPageSize(2)
	for i := range 3 {
		s.Open(fmt.Sprint("b", i), "main")
	}

	var titles []string
	for pages := json.NewDecoder(strings.NewReader(api(c.list, "--paginate"))); ; {
		var page []struct{ Title string }
		if err := pages.Decode(&page); err != nil {
			require.ErrorIs(t, err, io.EOF)
			break
		}
		for _, pull := range page {
			titles = append(titles, pull.Title)
		}
	}
	assert.Equal(t, []string{"Add b2.txt", "Add b1.txt", "Add b0.txt"}, titles)

	api(c.comment, "-f", "body=Looks good")
	require.Len(t, s.Repo.Comments(1), 1)
	assert.Equal(t, "Looks good", s.Repo.Comments(1)[0].Body)

	api(c.merge, "-X", "PUT")
	assert.Equal(t, forge.Merged, s.Repo.Pull(1).State)
	assert.Contains(t, clone(t, s).Git("log", "--format=%s"), "Add b0.txt (#1)")
}
