// Package web serves the pages. What they show is in the database, so any server can answer any of them.
// It is a part of the program, and no API.
package web

import (
	"bytes"
	"context"
	"crypto/sha256"
	"embed"
	"fmt"
	"html/template"
	"io/fs"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/agentharness/agent-harness/app/health"
	"github.com/agentharness/agent-harness/app/intake"
	"github.com/agentharness/agent-harness/app/setup"
	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/throttle"
	"github.com/agentharness/agent-harness/internal/repository/summary"
	"github.com/agentharness/agent-harness/internal/store"
)

//go:embed templates static
var files embed.FS

const (
	// policy ends in the list of places to which forms may go.
	policy = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; " +
		"base-uri 'none'; frame-ancestors 'none'; form-action 'self'"
	maxFormBytes = 16 << 10
)

// Site is the pages of one server.
type Site struct {
	Store      *store.Store
	AdminToken string
	// Setup is nil if the server began with a forge.
	Setup       *setup.Flow
	Server      Server
	Scope       intake.Scope
	DailyTokens int64
	Secrets     health.Secrets

	privacy privacy
	guesses throttle.Brake
}

// Server is what pages need of the running server. The set-up changes it.
type Server interface {
	Status() Status
	// LookForRepos has the forges that are polled asked for their repositories soon.
	LookForRepos()
	// NoteViewer says that someone looks at the overview, so that the forges are checked more often for a moment.
	NoteViewer()
	// RepoInfo asks a repository's forge.
	RepoInfo(context.Context, forge.Repo) (forge.RepoInfo, error)
}

// Status is how a server is connected.
type Status struct {
	PublicURL string
	summary.Server
	// App is set if the set-up page made it.
	App *setup.App
}

// Route adds the pages to mux.
func (s *Site) Route(mux *http.ServeMux) {
	sameOrigin := http.NewCrossOriginProtection()
	for pattern, serve := range map[string]handler{
		"GET /{$}":                                  s.forAdmin(s.overview),
		"GET /repos/{key}":                          s.forAdmin(s.repo),
		"GET " + render.RunsPath + "{key}":          s.run,
		"GET " + render.RunsPath + "{key}/{stream}": s.download,
		"POST " + render.RunsPath + "{key}/end":     s.endLink,
		"GET /sign-in":                              s.offerSignIn,
		"POST /sign-in":                             s.signIn,
		"POST /sign-out":                            s.signOut,
		"GET /setup":                                s.setupForm,
		"POST /setup":                               s.setupReview,
		"GET " + setup.CreatedPath:                  s.setupCreated,
		"GET " + setup.InstalledPath:                s.forAdmin(s.setupProgress),
		"GET /static/{name}":                        serveStatic,
	} {
		mux.Handle(pattern, sameOrigin.Handler(serve))
	}
}

type handler func(*exchange) error

// exchange is one request, and the page that it gets.
type exchange struct {
	http.ResponseWriter
	*http.Request
	admin bool
}

func (h handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	for name, value := range map[string]string{
		"Content-Security-Policy": policy, "X-Content-Type-Options": "nosniff", "Cache-Control": "no-store",
		"X-Robots-Tag": "noindex", "Referrer-Policy": "strict-origin", // a path may hold a key
	} {
		w.Header().Set(name, value)
	}
	r.Body = http.MaxBytesReader(w, r.Body, maxFormBytes)
	x := &exchange{ResponseWriter: w, Request: r}
	if err := h(x); err != nil && r.Context().Err() == nil {
		zerolog.Ctx(r.Context()).Error().Err(err).Str("route", r.Pattern).Msg("A page failed")
		_ = x.showNotice(http.StatusInternalServerError, notice{Heading: "This page failed", Text: "The server's log says why. Check that its database answers, and reload."})
	}
}

// page is what the layout needs.
type page[Content any] struct {
	Title string
	// Root leads from the page to the site's root, so that the site works below any path of a proxy.
	Root  string
	Admin bool
	// Refresh is how often a browser brings the page up to date, if it does.
	Refresh time.Duration
	Content Content
}

var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(formats).ParseFS(files, "templates/*.html"))
})

func show[Content any](x *exchange, status int, name string, p page[Content]) error {
	p.Root, p.Admin = x.root(), x.admin
	var html bytes.Buffer
	if err := templates().ExecuteTemplate(&html, name+".html", p); err != nil {
		return err
	}
	x.setHeader("Content-Type", "text/html; charset=utf-8")
	x.WriteHeader(status)
	_, _ = html.WriteTo(x.ResponseWriter) // the browser may have left
	return nil
}

func (x *exchange) setHeader(name, value string) { x.ResponseWriter.Header().Set(name, value) }

func (x *exchange) root() string {
	return "./" + strings.Repeat("../", max(0, strings.Count(x.URL.EscapedPath(), "/")-1))
}

// goTo takes a path from the site's root.
func (x *exchange) goTo(path string) {
	x.setHeader("Location", x.root()+strings.TrimPrefix(path, "/"))
	x.WriteHeader(http.StatusSeeOther)
}

// notice is a page that says one thing. Without a Link, it leads to the overview.
type notice struct{ Heading, Text, Link, Label string }

func (x *exchange) showNotice(status int, n notice) error {
	if n.Link == "" {
		n.Link, n.Label = x.root(), "Go to the overview"
	}
	return show(x, status, "notice", page[notice]{Title: n.Heading, Content: n})
}

// staticVersion changes with any static file, so that browsers may keep them for good.
var staticVersion = sync.OnceValue(func() string {
	sum := sha256.New()
	names, _ := fs.Glob(files, "static/*")
	for _, name := range names {
		data, _ := files.ReadFile(name)
		sum.Write(data)
	}
	return fmt.Sprintf("%.6x", sum.Sum(nil))
})

func serveStatic(x *exchange) error {
	name := x.PathValue("name")
	data, err := files.ReadFile("static/" + name)
	if err != nil {
		return x.noSuchPage(http.StatusNotFound)
	}
	if x.FormValue("v") == staticVersion() {
		x.setHeader("Cache-Control", "public, max-age=31536000, immutable")
	}
	http.ServeContent(x.ResponseWriter, x.Request, name, time.Time{}, bytes.NewReader(data))
	return nil
}
