package github

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	gh "github.com/google/go-github/v60/github"
	"golang.org/x/net/html"

	"github.com/agentharness/agent-harness/internal/forge"
)

const guid = `([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})`

// uploadForms are the addresses of uploads, with HOST for the forge's own. People write the
// first, which refuses tokens. GitHub renders it as one of the others, signed for some minutes.
var uploadForms = []string{
	`HOST/(?:user-attachments/assets|[\w.-]+/[\w.-]+/assets/\d+)/` + guid,
	`(?:private-)?user-images\.githubusercontent\.com/\d+/\d+-` + guid + `\.\w+`,
	`(?:HOST/storage|media\.HOST)/user/\d+/files/` + guid,
}

// uploadID is empty for an address that is no upload's.
func (c *client) uploadID(address string) string {
	api := c.forge.api.URL
	parsed, err := url.Parse(address)
	if err != nil || parsed.Scheme != api.Scheme || parsed.User != nil {
		return ""
	}
	for _, form := range uploadForms {
		form = strings.ReplaceAll(form, "HOST", regexp.QuoteMeta(strings.TrimPrefix(api.Host, "api.")))
		if match := regexp.MustCompile("^" + form + "$").FindStringSubmatch(parsed.Host + parsed.EscapedPath()); match != nil {
			return match[1]
		}
	}
	return ""
}

// Uploads reads the conversation as GitHub renders it, as far as it must to find each signed address.
func (c *client) Uploads(in forge.Conversation) forge.Download {
	issue, pull := fmt.Sprint("issues/", in.Number()), fmt.Sprint("pulls/", in.Pull)
	unread := []string{issue, issue + "/comments"}
	if !in.IsIssue() {
		unread = append(unread, pull+"/comments", pull+"/reviews")
	}
	signed := map[string]string{}
	return func(ctx context.Context, address string, limit int) ([]byte, error) {
		id := c.uploadID(address)
		if id == "" {
			return nil, forge.ErrNoUpload
		}
		for ; signed[id] == "" && len(unread) > 0; unread = unread[1:] {
			texts, err := c.renderedAt(ctx, unread[0], unread[0] != issue)
			if err != nil {
				return nil, err
			}
			for _, text := range texts {
				for _, source := range text.imageSources() {
					signed[c.uploadID(source)] = source
				}
			}
		}
		if signed[id] != "" {
			address = signed[id]
		}
		return c.forge.api.Download(ctx, address, nil, limit)
	}
}

type rendered struct {
	HTML string `json:"body_html"`
}

func (r rendered) imageSources() (sources []string) {
	for tokens := html.NewTokenizer(strings.NewReader(r.HTML)); tokens.Next() != html.ErrorToken; {
		token := tokens.Token()
		for _, attribute := range token.Attr {
			if token.Data == "img" && attribute.Key == "src" {
				sources = append(sources, attribute.Val)
			}
		}
	}
	return sources
}

func (c *client) renderedAt(ctx context.Context, path string, isList bool) ([]rendered, error) {
	read := func(path string, into any) (*gh.Response, error) {
		req, err := c.api.NewRequest(http.MethodGet, "repos/"+c.repo.Name+"/"+path, nil)
		if err != nil {
			return nil, err
		}
		req.Header.Set("Accept", "application/vnd.github.full+json")
		req.Header.Set("Cache-Control", "no-store") // the signatures expire
		return c.api.Do(ctx, req, into)
	}
	if !isList {
		var text rendered
		_, err := read(path, &text)
		return []rendered{text}, err
	}
	return pages(func(page gh.ListOptions) (texts []rendered, resp *gh.Response, err error) {
		resp, err = read(withPage(path, page), &texts)
		return texts, resp, err
	}).All()
}
