package standin

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"maps"
	"net/http"
	"path"
	"slices"
	"sync"
	"time"

	"github.com/golang-jwt/jwt/v4"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

// InstallationID is the App's one installation, which covers every repository but forks.
const InstallationID = 7

const appSlug = "harness"

var appEvents = []string{"check_run", "issue_comment", "issues", "pull_request", "pull_request_review", "pull_request_review_comment", "push", "status"}

// Unsubscribe takes events off the App's settings, in place of any that were off before.
func (f *Forge) Unsubscribe(events ...string) {
	defer f.lock()()
	f.unsubscribed = events
}

func (f *Forge) subscribed() []string {
	return slicesx.Filter(appEvents, func(event string) bool { return !slices.Contains(f.unsubscribed, event) })
}

// appKey is shared by a process's stand-ins, since it is slow to make.
var appKey = sync.OnceValues(func() (*rsa.PrivateKey, error) { return rsa.GenerateKey(rand.Reader, 2048) })

func (f *Forge) registerApp() error {
	key, err := appKey()
	if err != nil {
		return err
	}
	f.AppID = f.nextID()
	f.PrivateKey = pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})
	f.Bot = f.addUser(appSlug+"[bot]", Writer)
	delete(f.credentials, f.Bot.Token)
	f.Bot.Bot, f.Bot.Token = true, ""
	return nil
}

func (g github) asApp(serve func(*call) reply) func(*call) reply {
	return func(c *call) reply {
		var claims jwt.RegisteredClaims
		_, err := jwt.ParseWithClaims(c.bearer(), &claims, func(*jwt.Token) (any, error) {
			key, err := appKey()
			if err != nil {
				return nil, err
			}
			return &key.PublicKey, nil
		}, jwt.WithValidMethods([]string{"RS256"}))
		if err != nil || !g.opts.App || claims.Issuer != fmt.Sprint(g.AppID) || claims.IssuedAt == nil ||
			claims.ExpiresAt == nil || time.Until(claims.ExpiresAt.Time) > 10*time.Minute {
			return githubError(http.StatusUnauthorized, "A JSON web token could not be decoded")
		}
		return serve(c)
	}
}

func (g github) getApp(*call) reply { return ok(g.app(g.AppID, appSlug)) }

func (g github) app(id int64, slug string) object {
	return object{
		"id": id, "node_id": nodeID(id), "slug": slug, "name": slug, "description": nil, "owner": g.owner("stand-in"),
		"external_url": g.URL, "html_url": g.URL + "/apps/" + slug, "created_at": epoch, "updated_at": epoch,
		"permissions": g.permissions, "events": g.subscribed(),
	}
}

func (g github) getInstallation(c *call) reply {
	r := g.repoNamed(c.PathValue("owner") + "/" + c.PathValue("repo"))
	if r == nil || r.parent != nil {
		return githubNotFound
	}
	return ok(g.installation(r))
}

func (g github) installation(r *Repo) object {
	// GitHub's description wants the fields of an account and of an enterprise at once.
	owner := path.Dir(r.name)
	account := with(g.owner(owner), object{"name": owner, "slug": owner, "created_at": epoch, "updated_at": epoch})
	return object{
		"id": InstallationID, "app_id": g.AppID, "app_slug": appSlug, "account": account,
		"target_id": 1, "target_type": "Organization", "repository_selection": "all", "single_file_name": nil,
		"access_tokens_url": fmt.Sprintf("%s/app/installations/%d/access_tokens", g.APIURL, InstallationID),
		"repositories_url":  g.APIURL + "/installation/repositories", "html_url": g.URL + "/settings/installations",
		"permissions": g.permissions, "events": g.subscribed(),
		"created_at": epoch, "updated_at": epoch, "suspended_by": nil, "suspended_at": nil,
	}
}

// SetTokenLag makes each new installation token take that long to reach all of GitHub. For the
// first half the API answers 401, and then 403 for want of permissions. Git gets 404 throughout.
func (f *Forge) SetTokenLag(lag time.Duration) {
	defer f.lock()()
	f.tokenLag = lag
}

func (g github) createToken(c *call) reply {
	var asked struct {
		Names       []string    `json:"repositories"`
		IDs         []int64     `json:"repository_ids"`
		Permissions Permissions `json:"permissions"`
	}
	if c.ContentLength > 0 && !c.decode(&asked) {
		return githubBadJSON
	}
	if c.number("id") != InstallationID {
		return githubNotFound
	}
	token := &credential{user: g.Bot, expires: time.Now().Add(time.Hour), permissions: maps.Clone(g.permissions)}
	for _, r := range g.repos {
		if r.parent == nil && (slices.Contains(asked.IDs, r.ID) || slices.Contains(asked.Names, path.Base(r.name))) {
			token.repos = append(token.repos, r)
		}
	}
	if len(token.repos) < len(asked.IDs)+len(asked.Names) {
		return githubError(http.StatusUnprocessableEntity, "There is at least one repository that does not exist or is not accessible to the parent installation.")
	}
	if asked.Permissions != nil {
		token.permissions = Permissions{"metadata": "read"}
		for name, level := range asked.Permissions {
			if !g.permissions.allow(name, level) {
				return githubError(http.StatusUnprocessableEntity, "The permissions requested are not granted to this installation.")
			}
			token.permissions[name] = level
		}
	}
	token.foundAt, token.readyAt = time.Now().Add(g.tokenLag/2), time.Now().Add(g.tokenLag)
	secret := "ghs_standin." + rand.Text()
	g.credentials[secret] = token
	body := object{"token": secret, "expires_at": githubTime(token.expires), "permissions": token.permissions, "repository_selection": "all"}
	if token.repos != nil {
		body["repository_selection"], body["repositories"] = "selected", each(token.repos, g.repository)
	}
	return created(body)
}
