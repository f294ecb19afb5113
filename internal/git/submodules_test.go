package git

import (
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWhichRepositoryAnAddressNames(t *testing.T) {
	site, ok := SiteOf("https://git.example.com/forge/Group/Sub/app.git", "group/sub/app")
	require.True(t, ok)
	for address, want := range map[string]string{
		"../lib.git":        "group/sub/lib",
		"../../lib/":        "group/lib",
		"./lib":             "group/sub/app/lib",
		"../../../../x/lib": "",
		"../..":             "",
		"https://git.example.com/forge/a/lib.git/":       "a/lib",
		"http://me@GIT.example.com:443/forge/a/.github":  "a/.github",
		"git@git.example.com:a/lib.git":                  "a/lib",
		"git.example.com:/a/b/lib":                       "a/b/lib",
		"ssh://git@ssh.git.example.com:443/a/lib.git":    "a/lib",
		"https://git.example.com/other/a/lib":            "",
		"https://git.example.com:8443/forge/a/lib":       "",
		"https://git.example.com.example.org/forge/a/b":  "",
		"https://git.example.com@example.org/forge/a/b":  "",
		"https://git.example.com/forge/a/../../admin":    "",
		"https://git.example.com/forge/a/%2e%2e/b":       "",
		"https://git.example.com/forge/a/b%3Fservice=up": "",
		"git@example.org:a/lib.git":                      "",
		"file:///srv/a/lib":                              "",
		"/srv/a/lib":                                     "",
		"ext::sh -c a/b":                                 "",
	} {
		name, ok := site.Name("group/sub/app", address)
		if assert.Equal(t, want != "", ok, address) && ok {
			assert.Equal(t, want, name)
		}
	}
}

func TestAnOutageIsNoAnswerToWhetherARepositoryIsPublic(t *testing.T) {
	forge := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if status, err := strconv.Atoi(strings.Split(r.URL.Path, "/")[1]); err == nil {
			w.Header().Set("Location", "/sign-in")
			w.WriteHeader(status)
		}
	}))
	defer forge.Close()
	for status, answers := range map[string]bool{"302": true, "401": true, "403": true, "404": true, "429": false, "503": false} {
		isPublic, err := IsPublic(t.Context(), forge.URL+"/"+status)
		assert.False(t, isPublic, status)
		assert.Equal(t, answers, err == nil, "%s: %v", status, err)
	}
}
