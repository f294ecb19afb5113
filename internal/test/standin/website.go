package standin

import (
	"html/template"
	"net/http"
	"regexp"
	"strconv"
)

var (
	pullPath     = regexp.MustCompile(`^/(.+?)/(?:pull|-/merge_requests)/(\d+)$`)
	conversation = template.Must(template.New("").Parse(`<!DOCTYPE html><html lang="en"><meta name="viewport" content="width=device-width">
<meta name="color-scheme" content="light dark"><title>{{.Pull.Title}}</title>
<style>body{font:15px/1.5 system-ui;max-width:50rem;margin:2rem auto;padding:0 1rem}
pre{white-space:pre-wrap;overflow-wrap:anywhere;border:1px solid #8885;border-radius:8px;padding:1rem}</style>
<p>This is a stand-in for a forge. It shows comments as they were written.</p>
<h1>{{.Pull.Title}}</h1><p>{{.Pull.State}}: <code>{{.Pull.Branch}}</code> into <code>{{.Pull.Base}}</code></p>
{{range .Comments}}<h3>{{.Author.Login}}</h3><pre>{{.Body}}</pre>{{end}}`))
)

// serveWebsite takes all that is not for the API: the few pages, and git.
func (f *Forge) serveWebsite(w http.ResponseWriter, req *http.Request) {
	if _, pattern := f.website.Handler(req); pattern != "" {
		f.website.ServeHTTP(w, req)
	} else if repo, number := f.pullAt(req.URL.Path); repo != nil {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		_ = conversation.Execute(w, struct { // into a recorder
			Pull     Pull
			Comments []Comment
		}{repo.Pull(number), repo.Comments(number)})
	} else {
		f.serveGit(w, req)
	}
}

func (f *Forge) pullAt(path string) (*Repo, int) {
	match := pullPath.FindStringSubmatch(path)
	if match == nil {
		return nil, 0
	}
	defer f.lock()()
	number, _ := strconv.Atoi(match[2])
	if repo := f.repoNamed(match[1]); repo != nil && repo.pull(number) != nil {
		return repo, number
	}
	return nil, 0
}
