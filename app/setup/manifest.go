package setup

import (
	"crypto/rand"
	"strings"

	harness "github.com/agentharness/agent-harness"
	"gopkg.in/yaml.v3"

	"github.com/agentharness/agent-harness/internal/forge"
)

// The routes to which GitHub sends the browser back.
const (
	CreatedPath   = "/setup/created"
	InstalledPath = "/setup/progress"
)

// maxAppName is GitHub's limit.
const maxAppName = 34

// Manifest is app.yml, with one server's addresses.
type Manifest struct {
	Name        string            `json:"name" yaml:"name"`
	Description string            `json:"description" yaml:"description"`
	URL         string            `json:"url" yaml:"url"`
	Public      bool              `json:"public" yaml:"public"`
	Permissions map[string]string `json:"default_permissions" yaml:"default_permissions"`
	Events      []string          `json:"default_events,omitempty" yaml:"default_events"`

	Hook        *Hook  `json:"hook_attributes,omitempty" yaml:"-"`
	RedirectURL string `json:"redirect_url" yaml:"-"`
	SetupURL    string `json:"setup_url" yaml:"-"`
}

// Hook is where an App's webhooks go.
type Hook struct {
	URL string `json:"url"`
}

// manifest takes the address at which the browser reaches this server.
func (p plan) manifest(here string) (m Manifest, err error) {
	if err := yaml.Unmarshal([]byte(harness.AppManifest), &m); err != nil {
		return m, err
	}
	// A name can be taken only once on all of GitHub.
	name := m.Name + "-" + strings.ToLower(rand.Text()[:5])
	if p.organisation != "" && len(name)+1+len(p.organisation) <= maxAppName {
		name = p.organisation + "-" + name
	}
	m.Name, m.RedirectURL, m.SetupURL = name, here+CreatedPath, here+InstalledPath
	if p.publicURL == "" {
		m.Events = nil // GitHub takes none without a webhook
	} else {
		m.Hook = &Hook{URL: p.publicURL + forge.WebhookPath(Forge)}
	}
	return m, nil
}
