package standin

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"html/template"
	"net/http"
	"net/url"
	"strings"

	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

// Manifest is what a browser posted, to have an App created.
type Manifest struct {
	// Organisation is empty for a personal App.
	Organisation string `json:"-"`
	Name         string `json:"name"`
	URL          string `json:"url"`
	RedirectURL  string `json:"redirect_url"`
	SetupURL     string `json:"setup_url"`
	Hook         *struct {
		URL string `json:"url"`
	} `json:"hook_attributes"`
	Permissions Permissions `json:"default_permissions"`
	Events      []string    `json:"default_events"`
}

// registration is how far the App has come, if it is made from a manifest. It is then not installed until someone does that.
type registration struct {
	codes       map[string]Manifest
	made        Manifest
	uninstalled bool
}

// Manifest returns the manifest from which the App was made.
func (f *Forge) Manifest() Manifest {
	defer f.lock()()
	return f.registration.made
}

// ExpireCodes lets the hour pass in which a manifest's code is good.
func (f *Forge) ExpireCodes() {
	defer f.lock()()
	clear(f.registration.codes)
}

func (g github) manifestRoutes(mux *http.ServeMux) {
	g.registration.codes = map[string]Manifest{}
	g.handle(mux, "POST /app-manifests/{code}/conversions", g.convertManifest)
	g.handle(mux, "GET /app/installations", g.asApp(g.listInstallations))
	g.handle(mux, "GET /installation/repositories", g.signedIn(g.listInstalledRepos))
	g.website.HandleFunc("POST /settings/apps/new", g.takeManifest)
	g.website.HandleFunc("POST /organizations/{org}/settings/apps/new", g.takeManifest)
	g.website.HandleFunc("/apps/"+appSlug+"/installations/new", g.install)
}

func (m Manifest) fault() string {
	switch {
	case m.URL == "" || m.Hook != nil && m.Hook.URL == "":
		return `"url" wasn't supplied`
	case m.Hook == nil && m.Events != nil:
		return "events need a webhook"
	case len(m.Name) > 34:
		return "the name is longer than 34 characters"
	case !strings.HasPrefix(m.RedirectURL, "http"):
		return `"redirect_url" must be a valid URL`
	}
	return ""
}

var confirmation = template.Must(template.New("").Parse(`<!DOCTYPE html><title>Stand-in forge</title><link rel="icon" href="data:,">
<form method="post"><input type="hidden" name="manifest" value="{{.Manifest}}"><button name="confirmed" value="yes">{{.Label}}</button></form>`))

// confirmed shows a page with a button, unless the request comes from that.
func confirmed(w http.ResponseWriter, r *http.Request, label string) bool {
	if r.PostFormValue("confirmed") != "" {
		return true
	}
	_ = confirmation.Execute(w, struct{ Manifest, Label string }{r.PostFormValue("manifest"), label}) // into a recorder
	return false
}

func (g github) takeManifest(w http.ResponseWriter, r *http.Request) {
	defer g.lock()()
	m := Manifest{Organisation: r.PathValue("org")}
	if err := json.Unmarshal([]byte(r.PostFormValue("manifest")), &m); err != nil || m.fault() != "" {
		http.Error(w, "Invalid GitHub App configuration: "+m.fault(), http.StatusUnprocessableEntity)
		return
	}
	if confirmed(w, r, "Create GitHub App for "+cmp.Or(m.Organisation, "yourself")) {
		code := rand.Text()
		g.registration.codes[code] = m
		http.Redirect(w, r, m.RedirectURL+"?"+url.Values{"code": {code}, "state": {r.FormValue("state")}}.Encode(), http.StatusFound)
	}
}

func (g github) convertManifest(c *call) reply {
	m, known := g.registration.codes[c.PathValue("code")]
	if !known || !g.opts.App {
		return githubNotFound
	}
	delete(g.registration.codes, c.PathValue("code"))
	g.registration.made, g.registration.uninstalled, g.permissions = m, true, m.Permissions
	secret := ""
	if m.Hook != nil {
		secret = g.WebhookSecret
		g.Hooks.SendTo(m.Hook.URL)
	}
	return created(with(g.app(g.AppID, appSlug), object{
		"name": m.Name, "pem": string(g.PrivateKey), "webhook_secret": nullable(secret), "client_id": "Iv1.standin", "client_secret": rand.Text(),
	}))
}

func (g github) install(w http.ResponseWriter, r *http.Request) {
	if !confirmed(w, r, "Install") {
		return
	}
	defer g.lock()()
	g.registration.uninstalled = false
	for _, repo := range g.repos {
		repo.emit(change{what: installed, by: g.Bot})
	}
	http.Redirect(w, r, fmt.Sprintf("%s?installation_id=%d&setup_action=install", g.registration.made.SetupURL, InstallationID), http.StatusFound)
}

func (g github) installedRepos() []*Repo {
	return slicesx.Filter(g.repos, func(r *Repo) bool { return r.parent == nil && !g.registration.uninstalled })
}

func (g github) listInstallations(c *call) reply {
	repos := g.installedRepos()
	return ok(page(c, repos[:min(len(repos), 1)], g.installation))
}

func (g github) listInstalledRepos(c *call) reply {
	if !c.caller.user.Bot {
		return g.notAccessible(c)
	}
	repos := slicesx.Filter(g.installedRepos(), c.caller.reaches)
	return ok(object{"total_count": len(repos), "repositories": page(c, repos, g.repository)})
}
