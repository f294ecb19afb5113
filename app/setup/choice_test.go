package setup

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gopkg.in/yaml.v3"

	harness "github.com/agentharness/agent-harness"
	"github.com/agentharness/agent-harness/config"
	"github.com/agentharness/agent-harness/internal/forge/github"
)

func TestAFormAsPeopleFillItIn(t *testing.T) {
	hosted := github.Site{Web: "https://github.com", API: "https://api.github.com"}
	own := github.Site{Web: "https://git.example", API: "https://git.example/api/v3"}
	for choice, want := range map[Choice]plan{
		{}:                                  {site: hosted},
		{Organisation: " @team "}:           {site: hosted, organisation: "team"},
		{Organisation: "github.com/team/x"}: {site: hosted, organisation: "team"},
		{Organisation: "https://github.com/orgs/team/people"}:       {site: hosted, organisation: "team"},
		{Server: "https://api.github.com/"}:                         {site: hosted},
		{Server: "Git.Example"}:                                     {site: own},
		{Server: "https://git.example/api/v3/"}:                     {site: own},
		{Server: "team.ghe.com"}:                                    {site: github.Site{Web: "https://team.ghe.com", API: "https://api.team.ghe.com"}},
		{PublicURL: " bot.example/ "}:                               {site: hosted, publicURL: "https://bot.example"},
		{PublicURL: "https://bot.example/in/webhooks/github"}:       {site: hosted, publicURL: "https://bot.example/in"},
		{Server: "git.example", PublicURL: "http://[fd00::7]:8080"}: {site: own, publicURL: "http://[fd00::7]:8080"},
		{Server: "git.example", PublicURL: "HTTP://harness_1"}:      {site: own, publicURL: "http://harness_1"},
		{Server: "git.example", PublicURL: "http://10.0.0.7:80"}:    {site: own, publicURL: "http://10.0.0.7:80"},
	} {
		got, err := choice.plan()
		require.NoError(t, err, choice)
		assert.Equal(t, want, got, choice)
	}
}

func TestAMalformedAddressIsRefused(t *testing.T) {
	for _, typed := range []string{
		"javascript://x", "git.example;script-src", "https://a:b@bot.example", "https://", "https:/bot.example", "https//bot.example", "htps://bot.example",
		"https://https://bot.example", "https://bot.examplehttps://bot.example", "bot..example", ".bot.example", "https://.", "-bot.example", "bot-.example", "bot,example",
		"bot.example:", "bot.example:0", "bot.example:65536", "bot.example:80a", "300.1.2.3", "8.8.8", "https://[::::]", "bot.example/a b", "bot.example/a\u00a0b",
		`bot.example/a\b`, `bot.example/"`, "bot.example/%zz", strings.Repeat("a", 64) + ".example",
	} {
		_, err := Choice{Server: typed}.plan()
		assert.ErrorContains(t, err, "not a web address", typed)
		_, err = Choice{Server: "git.example", PublicURL: typed}.plan()
		assert.ErrorContains(t, err, "not a plain web address", typed)
	}
}

func TestEachFaultBelongsToItsField(t *testing.T) {
	for choice, want := range map[Choice][3]string{
		{Organisation: "../../settings"}:                                    {"not the name of an organisation"},
		{Organisation: "https://github.com/"}:                               {"not the name of an organisation"},
		{PublicURL: "https://bot.example/a)b"}:                              {1: "not a plain web address"},
		{PublicURL: "http://localhost.:8080"}:                               {1: "cannot reach localhost"},
		{PublicURL: "http://192.168.1.20:8080"}:                             {1: "leave it empty and the server will poll"},
		{Organisation: "git.example/team", PublicURL: "bot", Server: "a b"}: {2: "not a web address"},
		{Organisation: "a b", PublicURL: "a b", Server: "a b"}:              {"not the name", "not a plain web address", "not a web address"},
	} {
		_, err := choice.plan()
		var faults *ChoiceError
		require.ErrorAs(t, err, &faults, choice)
		for i, fault := range []error{faults.Organisation, faults.PublicURL, faults.Server} {
			if want[i] == "" {
				assert.NoError(t, fault, choice)
			} else {
				assert.ErrorContains(t, fault, want[i], choice)
			}
		}
	}
}

func TestTheManifestHasAllOfAppYml(t *testing.T) {
	manifest, err := plan{organisation: "an-organisation-with-a-very-long-name", publicURL: "https://bot.example"}.manifest("http://localhost:8080")
	require.NoError(t, err)
	assert.LessOrEqual(t, len(manifest.Name), maxAppName)
	assert.Equal(t, "https://bot.example/webhooks/github", manifest.Hook.URL)
	assert.Equal(t, "http://localhost:8080/setup/created", manifest.RedirectURL)

	var source, sent map[string]any
	require.NoError(t, yaml.Unmarshal([]byte(harness.AppManifest), &source))
	data, err := json.Marshal(manifest)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(data, &sent))
	delete(source, "name")
	assert.Subset(t, sent, source)
}

func TestNoAppIsMadeWhoseWebhooksWouldBeRefused(t *testing.T) {
	_, err := New(config.Server{GitHub: config.GitHub{WebhookSecret: "chosen beforehand"}}, nil).Begin(Choice{}, "http://localhost")
	require.ErrorContains(t, err, "start the server without HARNESS_GITHUB_WEBHOOK_SECRET")
}
