package web

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	"github.com/rs/zerolog"
)

const (
	cookieName  = "harness_session"
	sessionTime = 14 * 24 * time.Hour
)

// digest is keyed by the admin token, so a new token ends every session.
func (s *Site) digest(secret string) string {
	mac := hmac.New(sha256.New, []byte(s.AdminToken))
	mac.Write([]byte(secret))
	return hex.EncodeToString(mac.Sum(nil))
}

// checkToken logs a wrong admin token, so that guessing shows.
func (s *Site) checkToken(x *exchange, given string) bool {
	right := s.AdminToken != "" && hmac.Equal([]byte(s.digest(strings.TrimSpace(given))), []byte(s.digest(s.AdminToken)))
	if !right {
		zerolog.Ctx(x.Context()).Warn().Str("from", x.RemoteAddr).Msg("Someone gave a wrong admin token")
	}
	return s.guesses.Admit(x.Request, right)
}

// identify finds out whether the request has a session, or the admin token itself.
func (s *Site) identify(x *exchange) (err error) {
	if cookies := x.CookiesNamed(cookieName); len(cookies) > 0 {
		x.admin, err = s.Store.HasSession(x.Context(), s.digest(cookies[0].Value))
	}
	token := strings.TrimPrefix(x.Request.Header.Get("Authorization"), "Bearer ")
	if _, password, ok := x.BasicAuth(); ok {
		token = password
	}
	x.admin = x.admin || token != "" && s.checkToken(x, token)
	return err
}

type signInForm struct {
	// Next is the path to go on to.
	Next       string
	Refused    bool
	NeedsSetup bool
}

func (s *Site) forAdmin(serve handler) handler {
	return func(x *exchange) error {
		if err := s.identify(x); err != nil {
			return err
		}
		if !x.admin {
			return s.askForToken(x, signInForm{Next: x.URL.Path})
		}
		return serve(x)
	}
}

func (s *Site) askForToken(x *exchange, form signInForm) error {
	x.setHeader("WWW-Authenticate", `Bearer realm="harness"`)
	return s.showSignIn(x, http.StatusUnauthorized, form)
}

// signInLink leads to the form, and from there back to this page.
func (x *exchange) signInLink() string {
	return x.root() + "sign-in?next=" + url.QueryEscape(x.URL.Path)
}

func (s *Site) offerSignIn(x *exchange) error {
	return s.showSignIn(x, http.StatusOK, signInForm{Next: x.FormValue("next")})
}

func (s *Site) showSignIn(x *exchange, status int, form signInForm) error {
	form.NeedsSetup = len(s.Server.Status().Forges) == 0
	return show(x, status, "sign-in", page[signInForm]{Title: "Sign in", Content: form})
}

func (s *Site) signIn(x *exchange) error {
	next := (&url.URL{Path: path.Clean("/" + x.PostFormValue("next"))}).EscapedPath()
	if !s.checkToken(x, x.PostFormValue("token")) {
		return s.askForToken(x, signInForm{Next: next, Refused: true})
	}
	return s.admit(x, next)
}

// admit opens a session, and sends the browser on.
func (s *Site) admit(x *exchange, next string) error {
	secret := rand.Text()
	if err := s.Store.OpenSession(x.Context(), s.digest(secret), time.Now().Add(sessionTime)); err != nil {
		return err
	}
	s.setCookie(x, secret, int(sessionTime.Seconds()))
	x.goTo(next)
	return nil
}

func (s *Site) signOut(x *exchange) error {
	for _, cookie := range x.CookiesNamed(cookieName) {
		if err := s.Store.CloseSession(x.Context(), s.digest(cookie.Value)); err != nil {
			return err
		}
	}
	s.setCookie(x, "", -1)
	x.goTo("/")
	return nil
}

// setCookie makes it Lax, not Strict, because people come by links from the forge.
func (s *Site) setCookie(x *exchange, value string, seconds int) {
	http.SetCookie(x.ResponseWriter, &http.Cookie{Name: cookieName, Value: value, Path: "/", MaxAge: seconds,
		HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: strings.HasPrefix(s.here(x), "https:")})
}

// here is the address at which this browser reaches the site. Through a tunnel, that is not the public one.
func (s *Site) here(x *exchange) string {
	origin := x.Request.Header.Get("Origin")
	if !strings.HasPrefix(origin, "http") {
		origin = "http://" + x.Host
		if x.TLS != nil || x.Request.Header.Get("X-Forwarded-Proto") == "https" {
			origin = "https://" + x.Host
		}
	}
	if public := s.Server.Status().PublicURL; strings.HasPrefix(public, origin+"/") {
		return public
	}
	return origin
}
