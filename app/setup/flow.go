package setup

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/agentharness/agent-harness/config"
	"github.com/agentharness/agent-harness/internal/forge/github"
)

// maxAttempts is how many manifests may be on their way at once.
const maxAttempts = 20

// Each error of a Flow is one line, with the cause and the fix.
var (
	ErrUsed   = errors.New("the set-up link works only once, and this server is set up; sign in with the admin token")
	ErrLink   = errors.New("this is not the server's set-up link; open the one that 'harness serve' printed at its latest start")
	ErrForged = errors.New("the state in this answer is not one that this server sent to GitHub, so nothing was stored; begin again from the link that 'harness serve' printed at its latest start")
)

// Flow is one server's set-up. It lives in memory, so each start has a link of its own. A nil Flow is over.
type Flow struct {
	// Token is the secret in the link.
	Token string

	dataDir string
	adopt   func(App) error
	// hasSecret means that the settings' webhook secret would come before the App's, so that no event would arrive.
	hasSecret bool

	mu       sync.Mutex
	used     bool
	typed    Choice
	attempts []*attempt
}

type attempt struct {
	plan
	state string
	// made is kept until it is on disk, since GitHub tells it only once.
	made *App
}

// New calls adopt with the App, once that is stored.
func New(settings config.Server, adopt func(App) error) *Flow {
	f := &Flow{Token: rand.Text(), typed: Choice{PublicURL: settings.PublicURL}, dataDir: settings.DataDir, adopt: adopt,
		hasSecret: settings.GitHub.WebhookSecret != ""}
	if address, ok := parseAddress(settings.GitHub.APIURL); ok && github.SiteAt(address).Web != "https://github.com" {
		f.typed.Server = github.SiteAt(address).Web
	}
	return f
}

// Admit fails unless token is the link's, and the link is still good.
func (f *Flow) Admit(token string) error {
	if f == nil {
		return ErrUsed
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.used {
		return ErrUsed
	}
	if !same(token, f.Token) {
		return ErrLink
	}
	return nil
}

func same(a, b string) bool { return subtle.ConstantTimeCompare([]byte(a), []byte(b)) == 1 }

// Typed is the form as it was last sent, so that each way back to it finds the input. At first it comes from the server's settings.
func (f *Flow) Typed() Choice {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.typed
}

// Handoff is the form that a browser takes to GitHub.
type Handoff struct {
	// Site is the web address of that GitHub, and Action the page that takes the form.
	Site, Action string
	Organisation string
	Manifest     Manifest
}

// Begin is for someone who was admitted. here is the address at which their browser reaches this server.
func (f *Flow) Begin(choice Choice, here string) (Handoff, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.typed = choice
	if f.hasSecret {
		return Handoff{}, errors.New("GitHub makes the new App's webhook secret itself; start the server without HARNESS_GITHUB_WEBHOOK_SECRET, and open its new link")
	}
	p, err := choice.plan()
	if err != nil {
		return Handoff{}, err
	}
	manifest, err := p.manifest(here)
	if err != nil {
		return Handoff{}, err
	}
	begun := &attempt{plan: p, state: rand.Text()}
	f.attempts = append(f.attempts[max(0, len(f.attempts)-maxAttempts+1):], begun)
	return Handoff{Site: p.site.Web, Action: p.site.NewAppURL(p.organisation, begun.state), Organisation: p.organisation, Manifest: manifest}, nil
}

// Finish takes GitHub's answer. After an error other than ErrUsed and ErrForged, the link is still good, and the caller is known to have it.
func (f *Flow) Finish(ctx context.Context, state, code string) error {
	if f == nil {
		return ErrUsed
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.used {
		return ErrUsed
	}
	i := slices.IndexFunc(f.attempts, func(a *attempt) bool { return same(state, a.state) })
	if i < 0 {
		return ErrForged
	}
	a := f.attempts[i]
	if a.made == nil {
		// A closed tab must not lose the only copy of the key.
		made, err := a.site.Register(context.WithoutCancel(ctx), code)
		if errors.Is(err, github.ErrCodeExpired) {
			return fmt.Errorf("%w, as it lasts one hour; delete the unfinished App in GitHub's developer settings, and begin again", err)
		} else if err != nil {
			return fmt.Errorf("the server cannot get the App's key from %s (%w); mend its way there, and reload this page within the hour", a.site.API, err)
		}
		a.made = &App{Registration: made, PublicURL: a.publicURL}
		if a.publicURL == "" {
			a.made.WebhookSecret = "" // with one, the server would wait for deliveries
		}
	}
	if err := a.made.save(f.dataDir); err != nil {
		return fmt.Errorf("the App's key cannot be stored (%w); make the data folder writable, and reload this page without restarting the server", err)
	}
	if err := f.adopt(*a.made); err != nil {
		return err
	}
	f.used, f.attempts = true, nil
	return nil
}
