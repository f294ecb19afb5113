package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/agentharness/agent-harness/internal/lib/secret"
)

// Server holds the server's settings. Each flag has a variable, and each secret also a _FILE form.
type Server struct {
	Listen          string        `env:"HARNESS_LISTEN" default:"127.0.0.1:8080" help:"The address to serve on."`
	PublicURL       string        `env:"HARNESS_PUBLIC_URL" placeholder:"URL" help:"Where forges and people reach this server. With it, comments link to the pages of runs."`
	DataDir         string        `env:"HARNESS_DATA_DIR" default:"harness-data" help:"The folder for the database, mirrors and worktrees."`
	DatabaseURL     string        `env:"HARNESS_DATABASE_URL" placeholder:"URL" help:"postgres://USER:PASSWORD@HOST/NAME, which several servers can share, or sqlite:PATH. By default, SQLite in the data folder."`
	DatabaseURLFile string        `env:"HARNESS_DATABASE_URL_FILE" placeholder:"FILE" help:"A file that holds it."`
	Repos           []string      `env:"HARNESS_REPOS" placeholder:"OWNER/NAME" help:"Globs of the repositories to serve. Required with a token."`
	SweepInterval   time.Duration `env:"HARNESS_SWEEP_INTERVAL" default:"30s" help:"How often an active repository is polled for what webhooks missed."`

	AdminToken     string `group:"Pages" env:"HARNESS_ADMIN_TOKEN" placeholder:"TOKEN" help:"The secret that opens the overview. By default, one is made and kept in the data folder as admin-token."`
	AdminTokenFile string `group:"Pages" env:"HARNESS_ADMIN_TOKEN_FILE" placeholder:"FILE" help:"A file that holds it."`

	GitHub GitHub `embed:"" group:"GitHub"`
	GitLab Forge  `embed:"" group:"GitLab" prefix:"gitlab-" envprefix:"HARNESS_GITLAB_"`
	Gitea  Forge  `embed:"" group:"Gitea" prefix:"gitea-" envprefix:"HARNESS_GITEA_"`

	CommitterName  string `group:"Commits" env:"HARNESS_COMMITTER_NAME" placeholder:"NAME" help:"The name on the bot's commits. By default, that of its account on each forge."`
	CommitterEmail string `group:"Commits" env:"HARNESS_COMMITTER_EMAIL" placeholder:"ADDRESS" help:"The address on them. By default, one that the forge knows as that account's."`
	SigningKey     string `group:"Commits" env:"HARNESS_SIGNING_KEY" placeholder:"PEM" help:"An SSH private key that signs them."`
	SigningKeyFile string `group:"Commits" env:"HARNESS_SIGNING_KEY_FILE" placeholder:"FILE" help:"A file that holds it."`

	RunnerSlots     int    `group:"Runs" env:"HARNESS_RUNNER_SLOTS" default:"2" help:"How many jobs the built-in runner does at once; 0 for none."`
	RunnerToken     string `group:"Runs" env:"HARNESS_RUNNER_TOKEN" placeholder:"TOKEN" help:"The secret with which runners on other hosts join."`
	RunnerTokenFile string `group:"Runs" env:"HARNESS_RUNNER_TOKEN_FILE" placeholder:"FILE" help:"A file that holds it."`
	RunsPerPerson   int    `group:"Runs" env:"HARNESS_RUNS_PER_PERSON" default:"20" help:"How many runs of one person can be unfinished at once; 0 for any number."`
	DailyTokens     int64  `group:"Runs" env:"HARNESS_DAILY_TOKENS" placeholder:"N" help:"The most model tokens that all runs together may use in a UTC day."`
	Runner          Runner `group:"Runs" embed:""`
}

// GitHub is the bot's account there: an App, or a token.
type GitHub struct {
	APIURL            string `name:"github-api-url" env:"HARNESS_GITHUB_API_URL" default:"https://api.github.com" help:"For Enterprise Server, https://HOST/api/v3."`
	AppID             int64  `name:"github-app-id" env:"HARNESS_GITHUB_APP_ID" placeholder:"ID" help:"The App's number."`
	PrivateKey        string `name:"github-private-key" env:"HARNESS_GITHUB_PRIVATE_KEY" placeholder:"PEM" help:"The App's key."`
	PrivateKeyFile    string `name:"github-private-key-file" env:"HARNESS_GITHUB_PRIVATE_KEY_FILE" placeholder:"FILE" help:"A file that holds it."`
	Token             string `name:"github-token" env:"HARNESS_GITHUB_TOKEN" placeholder:"TOKEN" help:"An access token, in place of an App."`
	TokenFile         string `name:"github-token-file" env:"HARNESS_GITHUB_TOKEN_FILE" placeholder:"FILE" help:"A file that holds it."`
	WebhookSecret     string `name:"github-webhook-secret" env:"HARNESS_GITHUB_WEBHOOK_SECRET" placeholder:"SECRET" help:"Without it, the webhook route is off."`
	WebhookSecretFile string `name:"github-webhook-secret-file" env:"HARNESS_GITHUB_WEBHOOK_SECRET_FILE" placeholder:"FILE" help:"A file that holds it."`
}

// Forge is the bot's account on a forge that takes a token.
type Forge struct {
	URL               string `env:"URL" placeholder:"URL" help:"The forge's web address."`
	Token             string `env:"TOKEN" placeholder:"TOKEN" help:"The bot's access token."`
	TokenFile         string `env:"TOKEN_FILE" placeholder:"FILE" help:"A file that holds it."`
	WebhookSecret     string `env:"WEBHOOK_SECRET" placeholder:"SECRET" help:"Without it, the webhook route is off."`
	WebhookSecretFile string `env:"WEBHOOK_SECRET_FILE" placeholder:"FILE" help:"A file that holds it."`
}

// secretSetting is a setting that has a _FILE form. Its name lacks HARNESS_.
type secretSetting struct {
	name        string
	value, file *string
}

// forgeSecrets has a row for each forge.
func (s *Server) forgeSecrets() []secretSetting {
	return slices.Concat(
		s.GitHub.secrets(),
		s.GitLab.secrets("GITLAB"),
		s.Gitea.secrets("GITEA"),
	)
}

func (g *GitHub) secrets() []secretSetting {
	return []secretSetting{
		{"GITHUB_PRIVATE_KEY", &g.PrivateKey, &g.PrivateKeyFile},
		{"GITHUB_TOKEN", &g.Token, &g.TokenFile},
		{"GITHUB_WEBHOOK_SECRET", &g.WebhookSecret, &g.WebhookSecretFile},
	}
}

func (f *Forge) secrets(prefix string) []secretSetting {
	return []secretSetting{{prefix + "_TOKEN", &f.Token, &f.TokenFile}, {prefix + "_WEBHOOK_SECRET", &f.WebhookSecret, &f.WebhookSecretFile}}
}

func (s secretSetting) holdsToken() bool {
	return strings.HasSuffix(s.name, "_TOKEN") && *s.value != ""
}

// Resolved returns the settings with each secret read from its file, or all that is wrong with them.
func (s Server) Resolved() (Server, error) {
	var problems []error
	for _, setting := range slices.Concat([]secretSetting{{"DATABASE_URL", &s.DatabaseURL, &s.DatabaseURLFile}}, s.forgeSecrets(), []secretSetting{
		{"SIGNING_KEY", &s.SigningKey, &s.SigningKeyFile},
		{"RUNNER_TOKEN", &s.RunnerToken, &s.RunnerTokenFile},
		{"ADMIN_TOKEN", &s.AdminToken, &s.AdminTokenFile},
	}) {
		value, err := secret.Read("HARNESS_"+setting.name, *setting.value, *setting.file)
		problems = append(problems, err)
		if value != "" {
			s.Runner.Secrets = append(slices.Clip(s.Runner.Secrets), value)
		}
		if *setting.file != "" {
			s.Runner.SecretFiles = append(slices.Clip(s.Runner.SecretFiles), *setting.file)
		}
		*setting.value, *setting.file = value, ""
	}
	s.CommitterName, s.CommitterEmail = strings.TrimSpace(s.CommitterName), strings.TrimSpace(s.CommitterEmail)
	s.Repos = strings.Fields(strings.Join(s.Repos, " "))
	return s, errors.Join(append(problems, s.faults()...)...)
}

func (s Server) faults() []error {
	var faults []error
	for _, glob := range s.Repos {
		if !doublestar.ValidatePattern(glob) || strings.ContainsAny(glob, `:"'`) || slices.Contains(strings.Split(glob, "/"), "") ||
			!strings.Contains(glob, "/") && glob != "**" {
			faults = append(faults, fmt.Errorf("HARNESS_REPOS: %q is not of the form owner/name, owner/* or group/**", glob))
		}
	}
	if len(s.Repos) == 0 && slices.ContainsFunc(s.forgeSecrets(), secretSetting.holdsToken) {
		faults = append(faults, errors.New("with a token, set HARNESS_REPOS to the repositories that the bot serves, such as owner/name or owner/*"))
	}
	if s.SweepInterval <= 0 {
		faults = append(faults, errors.New("HARNESS_SWEEP_INTERVAL must be more than zero, such as 30s"))
	}
	if s.RunnerSlots < 0 || s.RunsPerPerson < 0 || s.DailyTokens < 0 {
		faults = append(faults, errors.New("HARNESS_RUNNER_SLOTS, HARNESS_RUNS_PER_PERSON and HARNESS_DAILY_TOKENS cannot be negative"))
	}
	if scheme, rest, _ := strings.Cut(s.DatabaseURL, ":"); s.DatabaseURL != "" && (rest == "" || !slices.Contains([]string{"sqlite", "postgres", "postgresql"}, scheme)) {
		faults = append(faults, errors.New("HARNESS_DATABASE_URL must have the form postgres://USER:PASSWORD@HOST/NAME or sqlite:PATH"))
	}
	return faults
}
