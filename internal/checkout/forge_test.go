package checkout

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/agentharness/agent-harness/config"
)

func TestWhereTheTokenGoes(t *testing.T) {
	usual := map[string]string{"GITHUB_TOKEN": "hub", "GITLAB_TOKEN": "lab\n", "GITEA_TOKEN": "tea", "MINE": "mine"}
	const refused = "the token was not sent"
	for _, c := range []struct {
		origin string
		vcs    config.VCS
		env    map[string]string
		want   string
	}{
		{"git@github.com:team/shelves.git", config.VCS{}, usual, "https://api.github.com team/shelves hub"},
		{"ssh://git@ssh.github.com:443/team/shelves", config.VCS{Token: "${MINE}"}, usual, "https://api.github.com team/shelves mine"},
		{"https://me@GitHub.example.com/team/shelves/", config.VCS{Token: "${UNSET}"}, usual, "https://github.example.com/api/v3 team/shelves hub"},
		{"https://gitlab.com/team/sub/shelves.git", config.VCS{}, usual, "https://gitlab.com team/sub/shelves lab"},
		{"https://example.com/lab/team/shelves.git", config.VCS{Provider: "gitlab", APIURL: "https://example.com/lab/api/v4/"}, usual, "https://example.com/lab/api/v4 team/shelves lab"},
		{"http://example.com:3000/tea/team/shelves.git", config.VCS{Provider: "gitea"}, usual, "http://example.com:3000/tea team/shelves tea"},
		{"ssh://git@example.com:2222/team/shelves", config.VCS{}, map[string]string{"HARNESS_GITEA_URL": "https://example.com:3000", "HARNESS_GITEA_TOKEN": "bot"}, "https://example.com:3000 team/shelves bot"},

		{"git@github.com:team/shelves", config.VCS{APIURL: "https://example.com"}, usual, refused},
		{"git@github.com:team/shelves", config.VCS{APIURL: "https://api.github.com.example.com"}, usual, refused},
		{"git@github.com:team/shelves", config.VCS{APIURL: "https://api.github.com@example.com"}, usual, refused},
		{"git@github.com:team/shelves", config.VCS{APIURL: "http://api.github.com"}, usual, refused},
		{"https://gitlab.com/team/shelves", config.VCS{APIURL: "https://gitlab.com:8443"}, usual, refused},
		{"git@github.com:team/shelves", config.VCS{}, map[string]string{"HARNESS_GITHUB_API_URL": "https://example.com/api/v3", "HARNESS_GITHUB_TOKEN": "bot"}, "set GITHUB_TOKEN"},
		{"git@example.com:team/shelves", config.VCS{}, usual, "set vcs.provider"},
		{"../shelves.git", config.VCS{Provider: "github", APIURL: "https://example.com"}, usual, "the remote is not on a forge"},
	} {
		to, err := findAccess([]string{c.origin}, c.vcs, func(name string) string { return c.env[name] })
		if err != nil {
			assert.ErrorContains(t, err, c.want, c.origin)
		} else {
			assert.Equal(t, c.want, to.address+" "+to.repo+" "+to.token, c.origin)
		}
	}
}

func TestPrintableDisarmsTerminalCommands(t *testing.T) {
	assert.Equal(t, "a\ufffd]0;title\ufffd\ufffd\n\t棚", Printable("a\x1b]0;title\a\u202e\n\t棚"))
}
