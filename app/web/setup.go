package web

import (
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"github.com/agentharness/agent-harness/app/setup"
	"github.com/agentharness/agent-harness/internal/repository/summary"
	"github.com/agentharness/agent-harness/internal/store"
)

type setupForm struct {
	setup.Choice
	Token  string
	Faults setup.ChoiceError
	// Fault is an error that no field is to blame for.
	Fault error
}

// field is one input of a form.
type field struct {
	Name, Label, Hint, Value string
	// Example is set for a web address.
	Example string
	Fault   error
	Focus   bool
}

// Fields gives the focus to the first field that is wrong, or else to the first.
func (f setupForm) Fields() []field {
	fields := []field{
		{Name: "organisation", Label: "Organisation", Value: f.Organisation, Fault: f.Faults.Organisation,
			Hint: "The one that owns your repositories. Leave it empty for your personal account."},
		{Name: "public", Label: "Public address of this server", Value: f.PublicURL, Fault: f.Faults.PublicURL, Example: "https://harness.example.com",
			Hint: "GitHub sends its webhooks there. Leave it empty on a laptop or behind a firewall, and the server polls instead."},
		{Name: "server", Label: "GitHub Enterprise Server", Value: f.Server, Fault: f.Faults.Server, Example: "https://github.example.com",
			Hint: "Leave it empty for github.com."},
	}
	fields[max(0, slices.IndexFunc(fields, func(f field) bool { return f.Fault != nil }))].Focus = true
	return fields
}

type setupReview struct {
	setup.Handoff
	Token string
	JSON  string
}

type setupProgress struct {
	App         *setup.App
	PublicURL   string
	Polled      bool
	LastWebhook time.Time
	Repos       []store.RepoEntry
	RepoCount   int
	// Warnings are about runs, which the set-up does not see to.
	Warnings []warningLine
}

func (p setupProgress) Ready() bool { return p.RepoCount > 0 && (p.Polled || !p.LastWebhook.IsZero()) }

// Host is the GitHub's name without the scheme.
func (r setupReview) Host() string { return r.Site[strings.Index(r.Site, "//")+2:] }

func (s *Site) refuseSetup(x *exchange, err error) error {
	zerolog.Ctx(x.Context()).Warn().Msg("Set-up: " + err.Error())
	n := notice{Heading: "The set-up cannot go on", Text: sentence(err.Error())}
	switch {
	case errors.Is(err, setup.ErrUsed):
		n.Heading = "This link has been used"
		return x.showNotice(http.StatusGone, n)
	case errors.Is(err, setup.ErrLink), errors.Is(err, setup.ErrForged):
		return x.showNotice(http.StatusForbidden, n)
	}
	n.Link, n.Label = x.root()+"setup?token="+s.Setup.Token, "Begin again"
	return x.showNotice(http.StatusBadRequest, n)
}

func (s *Site) setupForm(x *exchange) error {
	if err := s.Setup.Admit(x.FormValue("token")); err != nil {
		return s.refuseSetup(x, err)
	}
	return show(x, http.StatusOK, "setup", page[setupForm]{Title: "Set up", Content: setupForm{Choice: s.Setup.Typed(), Token: s.Setup.Token}})
}

func (s *Site) setupReview(x *exchange) error {
	if err := s.Setup.Admit(x.PostFormValue("token")); err != nil {
		return s.refuseSetup(x, err)
	}
	choice := setup.Choice{Organisation: x.PostFormValue("organisation"), Server: x.PostFormValue("server"), PublicURL: x.PostFormValue("public")}
	handoff, err := s.Setup.Begin(choice, s.here(x))
	if err != nil {
		return s.refuseChoice(x, choice, err)
	}
	manifest, err := json.Marshal(handoff.Manifest)
	if err != nil {
		return err
	}
	x.setHeader("Content-Security-Policy", policy+" "+handoff.Site)
	return show(x, http.StatusOK, "setup-review", page[setupReview]{Title: "Set up", Content: setupReview{handoff, s.Setup.Token, string(manifest)}})
}

func (s *Site) refuseChoice(x *exchange, choice setup.Choice, err error) error {
	form := setupForm{Choice: choice, Token: s.Setup.Token, Fault: err}
	if faults, ok := errors.AsType[*setup.ChoiceError](err); ok {
		form.Faults, form.Fault = *faults, nil
	}
	return show(x, http.StatusBadRequest, "setup", page[setupForm]{Title: "Set up", Content: form})
}

// setupCreated signs the browser in: whoever had the link now owns the bot.
func (s *Site) setupCreated(x *exchange) error {
	if err := s.Setup.Finish(x.Context(), x.FormValue("state"), x.FormValue("code")); err != nil {
		return s.refuseSetup(x, err)
	}
	return s.admit(x, setup.InstalledPath)
}

func (s *Site) setupProgress(x *exchange) error {
	status := s.Server.Status()
	if status.App == nil {
		x.goTo("/")
		return nil
	}
	facts, err := s.facts(x.Context())
	if err != nil {
		return err
	}
	repos := slices.DeleteFunc(slices.Clone(facts.Repos), func(r store.RepoEntry) bool { return r.Forge != setup.Forge })
	p := setupProgress{App: status.App, PublicURL: status.PublicURL, Repos: repos[:min(len(repos), 5)], RepoCount: len(repos),
		LastWebhook: facts.LastWebhooks[setup.Forge], Warnings: x.warningLines(facts.RunWarnings()),
		Polled: slices.ContainsFunc(status.Forges, func(f summary.Forge) bool { return f.Kind == setup.Forge && f.Polled })}
	shown := page[setupProgress]{Title: "Set up", Content: p}
	if !p.Ready() {
		shown.Refresh = 2 * time.Second
	}
	if !p.Ready() || x.FormValue("installation_id") != "" {
		s.Server.LookForRepos()
	}
	return show(x, http.StatusOK, "setup-progress", shown)
}
