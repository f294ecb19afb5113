// Package setup creates the GitHub App for a server that has no forge, and
// keeps what a server needs so as to start with no settings.
// It is a part of the program, and no API.
package setup

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/agentharness/agent-harness/config"
	"github.com/agentharness/agent-harness/internal/forge/github"
)

// The files in the data folder.
const (
	AppFile        = "github-app.json"
	AdminTokenFile = "admin-token"
)

// Forge is the one that the set-up page connects to.
const Forge = github.Kind

// App is what the set-up page made.
type App struct {
	github.Registration
	// PublicURL is empty if the server polls.
	PublicURL string `json:"publicUrl,omitempty"`
}

// Recall fills settings in with the data folder's App, and returns that too.
// Settings that name an account on GitHub come first; the App is then nil.
func Recall(settings config.Server) (config.Server, *App, error) {
	if hub := settings.GitHub; hub.AppID != 0 || hub.PrivateKey+hub.PrivateKeyFile+hub.Token+hub.TokenFile != "" {
		return settings, nil, nil
	}
	path := filepath.Join(settings.DataDir, AppFile)
	if _, err := os.Stat(path); err != nil {
		return settings, nil, nil //nolint:nilerr // a folder that cannot be entered is reported as such later
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return settings, nil, fmt.Errorf("%w; run the server as the user who owns that file", err)
	}
	var app App
	if json.Unmarshal(data, &app) != nil || app.ID == 0 || app.PrivateKey == "" || app.APIURL == "" {
		return settings, nil, fmt.Errorf("%s is damaged; restore it from a backup, or delete it to set up a new App", path)
	}
	return app.AppliedTo(settings), &app, nil
}

// AppliedTo returns settings that use the App. Their own address and webhook secret stay.
func (a App) AppliedTo(settings config.Server) config.Server {
	hub := &settings.GitHub
	hub.APIURL, hub.AppID, hub.PrivateKey = a.APIURL, a.ID, a.PrivateKey
	if hub.WebhookSecret+hub.WebhookSecretFile == "" {
		hub.WebhookSecret = a.WebhookSecret
	}
	settings.PublicURL = cmp.Or(settings.PublicURL, a.PublicURL)
	return settings
}

func (a App) save(dataDir string) error {
	data, err := json.MarshalIndent(a, "", "  ")
	if err != nil {
		return err
	}
	return writeSecret(filepath.Join(dataDir, AppFile), string(data))
}

// AdminToken returns the data folder's token for the pages, which it makes at the first start.
func AdminToken(dataDir string) (string, error) {
	path := filepath.Join(dataDir, AdminTokenFile)
	data, err := os.ReadFile(path)
	token := strings.TrimSpace(string(data))
	if token == "" && (err == nil || errors.Is(err, fs.ErrNotExist)) {
		token = rand.Text()
		err = writeSecret(path, token)
	}
	if err != nil {
		return "", fmt.Errorf("%w; let this user read and write that file, or set HARNESS_ADMIN_TOKEN", err)
	}
	return token, nil
}

func writeSecret(path, text string) error {
	return renameio.WriteFile(path, []byte(text+"\n"), 0o600, renameio.WithStaticPermissions(0o600), renameio.WithTempDir(filepath.Dir(path)))
}
