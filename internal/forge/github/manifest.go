package github

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/agentharness/agent-harness/internal/forge/rest"
)

// ErrCodeExpired means that GitHub does not know the code of a manifest.
var ErrCodeExpired = errors.New("GitHub's code has expired or was already used")

// Site is the addresses of one GitHub, with no slash at the end.
type Site struct{ Web, API string }

// SiteAt takes the web or the API address of a GitHub, or any page of it.
func SiteAt(address *url.URL) Site {
	host := strings.ToLower(address.Host)
	if bare := strings.TrimPrefix(strings.TrimPrefix(host, "api."), "www."); isHosted(bare) {
		return Site{Web: "https://" + bare, API: "https://api." + bare}
	}
	web := address.Scheme + "://" + host
	return Site{Web: web, API: web + apiPath}
}

// Hosted reports whether GitHub runs the site, which then cannot reach a private network.
func (s Site) Hosted() bool { return !strings.HasPrefix(s.API, s.Web) }

// NewAppURL is where a browser posts a manifest. With no organisation, the App is the person's own.
func (s Site) NewAppURL(organisation, state string) string {
	owner := ""
	if organisation != "" {
		owner = "/organizations/" + url.PathEscape(organisation)
	}
	return s.Web + owner + "/settings/apps/new?state=" + url.QueryEscape(state)
}

// Registration is an App that was made from a manifest.
type Registration struct {
	APIURL string `json:"apiUrl"`
	ID     int64  `json:"id"`
	Name   string `json:"name"`
	// Page is the App's own on the web.
	Page       string `json:"page"`
	PrivateKey string `json:"privateKey"`
	// WebhookSecret is empty for an App that has no webhook.
	WebhookSecret string `json:"webhookSecret,omitempty"`
}

// InstallURL is where a person chooses the App's repositories.
func (r Registration) InstallURL() string { return r.Page + "/installations/new" }

// Register trades the code that a manifest was answered with for the App's credentials. It works once.
func (s Site) Register(ctx context.Context, code string) (Registration, error) {
	api, err := rest.New("GitHub", s.API, explain)
	if err != nil {
		return Registration{}, err
	}
	made, _, err := newSDK(api, api.Transport(new(rest.Quota))).Apps.CompleteAppManifest(ctx, url.PathEscape(code))
	if rest.Answered(err, http.StatusNotFound, "") || rest.Answered(err, http.StatusUnprocessableEntity, "") {
		return Registration{}, ErrCodeExpired
	} else if request, ok := errors.AsType[*url.Error](err); ok {
		return Registration{}, request.Err // its address has the code, which is still good
	} else if err != nil {
		return Registration{}, err
	}
	if made.GetID() == 0 || made.GetPEM() == "" {
		return Registration{}, fmt.Errorf("%s answered with no App", s.API)
	}
	return Registration{APIURL: s.API, ID: made.GetID(), Name: made.GetName(), Page: made.GetHTMLURL(),
		PrivateKey: made.GetPEM(), WebhookSecret: made.GetWebhookSecret()}, nil
}
