package story

import (
	"context"
	"html"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"strings"

	"github.com/stretchr/testify/require"
)

const AdminToken = "the-admin-token"

// Visitor is a browser that runs no script.
type Visitor struct {
	s      *Story
	Client *http.Client
	Header http.Header
}

// WebPage is an answer, after any redirects.
type WebPage struct {
	Status    int
	URL, HTML string
	Header    http.Header
}

func (s *Story) Visitor() *Visitor {
	jar, err := cookiejar.New(nil)
	s.Must(err)
	return &Visitor{s: s, Client: &http.Client{Jar: jar}, Header: http.Header{}}
}

func (s *Story) Admin() *Visitor {
	v := s.Visitor()
	v.Header.Set("Authorization", "Bearer "+AdminToken)
	return v
}

func (v *Visitor) send(method, address string, form url.Values) WebPage {
	v.s.T.Helper()
	request, err := http.NewRequestWithContext(context.Background(), method, v.s.resolve(address), strings.NewReader(form.Encode()))
	v.s.Must(err)
	request.Header = v.Header.Clone()
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	reply, err := v.Client.Do(request)
	v.s.Must(err)
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	v.s.Must(err)
	return WebPage{reply.StatusCode, reply.Request.URL.String(), string(body), reply.Header}
}

func (v *Visitor) Get(address string) WebPage { return v.send(http.MethodGet, address, nil) }

func (v *Visitor) Post(address string, form url.Values) WebPage {
	return v.send(http.MethodPost, address, form)
}

// Await reloads a page until it says something.
func (v *Visitor) Await(address, text string) (page WebPage) {
	v.s.T.Helper()
	v.s.Until(address+" says "+text, func() bool { page = v.Get(address); return strings.Contains(page.Text(), text) })
	return page
}

var htmlTag = regexp.MustCompile(`<[^>]*>`)

func (p WebPage) Text() string {
	return strings.Join(strings.Fields(html.UnescapeString(htmlTag.ReplaceAllString(p.HTML, ""))), " ")
}

var handoffForm = regexp.MustCompile(`(?s)action="(http[^"]+)".*name="manifest" value="([^"]+)"`)

// CreateApp goes through the set-up as far as GitHub's answer, and returns the address that it leads back to.
func (v *Visitor) CreateApp() *url.URL {
	link, err := url.Parse(v.s.Server.SetupURL)
	v.s.Must(err)
	review := v.Post("/setup", url.Values{"token": {link.Query().Get("token")}, "server": {v.s.Forge.URL}})
	form := handoffForm.FindStringSubmatch(review.HTML)
	require.NotNil(v.s.T, form, review.Text())
	v.Client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	defer func() { v.Client.CheckRedirect = nil }()
	created := v.Post(html.UnescapeString(form[1]), url.Values{"manifest": {html.UnescapeString(form[2])}, "confirmed": {"yes"}})
	require.Equal(v.s.T, http.StatusFound, created.Status, created.Text())
	back, err := url.Parse(created.Header.Get("Location"))
	v.s.Must(err)
	return back
}
