// Package githubschema holds a GitHub stand-in's traffic to GitHub's published descriptions of its API.
// It is apart from forgetest because its validators slow the linking and each start of a test program.
package githubschema

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"

	"github.com/agentharness/agent-harness/internal/test/standin"
	"github.com/agentharness/agent-harness/internal/test/testenv"
)

// openAPIVariable names the file of GitHub's OpenAPI description.
const openAPIVariable = "HARNESS_TEST_GITHUB_OPENAPI"

// OpenAPI returns an observer for a GitHub stand-in, which fails the test
// for each request or reply that GitHub's own description does not allow. The
// first call in a process takes seconds.
func OpenAPI(t testing.TB) func(standin.Exchange) {
	t.Helper()
	testenv.Slow(t, "loads GitHub's OpenAPI description")
	testenv.Path(t, openAPIVariable, "GitHub's OpenAPI description (npm: @octokit/openapi)")
	description, err := loadDescription()
	if err != nil {
		t.Fatal(err)
	}
	return func(e standin.Exchange) {
		if e.Request.URL.Path == standin.GraphQLPath { // see GraphQL
			return
		}
		if err := description.check(e); err != nil {
			t.Errorf("%s %s, answered %d, is not as GitHub describes: %.2000s", e.Request.Method, e.Request.URL.RequestURI(), e.Status, err)
		}
	}
}

type description struct {
	doc *openapi3.T
	// paths has the templates, split at their slashes.
	paths map[string][]string
}

var loadDescription = sync.OnceValues(func() (*description, error) {
	doc, err := openapi3.NewLoader().LoadFromFile(os.Getenv(openAPIVariable))
	if err != nil {
		return nil, fmt.Errorf("loading $%s: %w", openAPIVariable, err)
	}
	d := &description{doc: doc, paths: map[string][]string{}}
	for template := range doc.Paths.Map() {
		d.paths[template] = strings.Split(template, "/")
	}
	return d, nil
})

// route prefers literal segments, as GitHub does. kin-openapi's routers take
// /issues/comments for an issue whose number is "comments".
func (d *description) route(req *http.Request) (best *routers.Route, params map[string]string) {
	segments := strings.Split(req.URL.EscapedPath(), "/")
	if before, ref, ok := strings.Cut(req.URL.Path, "/git/refs/"); ok { // one parameter, with slashes
		segments = append(strings.Split(before, "/"), "git", "refs", ref)
	}
	for template, parts := range d.paths {
		item := d.doc.Paths.Value(template)
		if len(parts) != len(segments) || item.GetOperation(req.Method) == nil {
			continue
		}
		if found, ok := bind(parts, segments); ok && (best == nil || len(found) < len(params)) {
			best = &routers.Route{Spec: d.doc, Path: template, PathItem: item, Method: req.Method, Operation: item.GetOperation(req.Method)}
			params = found
		}
	}
	return best, params
}

func bind(template, segments []string) (params map[string]string, ok bool) {
	params = map[string]string{}
	for i, part := range template {
		if strings.HasPrefix(part, "{") {
			params[strings.Trim(part, "{}")] = segments[i]
		} else if part != segments[i] {
			return nil, false
		}
	}
	return params, true
}

var byID = regexp.MustCompile(`^/repositories/[0-9]+`)

func (d *description) check(e standin.Exchange) error {
	ctx := context.Background()
	req := e.Request.Clone(ctx)
	req.Body = io.NopCloser(bytes.NewReader(e.RequestBody))
	// GitHub redirects a renamed repository to a path that it does not describe.
	req.URL.Path = byID.ReplaceAllString(req.URL.Path, "/repos/owner/name")
	route, params := d.route(req)
	if route == nil {
		return errors.New("there is no such operation")
	}
	for name := range req.URL.Query() {
		if route.Operation.Parameters.GetByInAndName(openapi3.ParameterInQuery, name) == nil {
			return fmt.Errorf("there is no query parameter %q", name)
		}
	}
	input := &openapi3filter.RequestValidationInput{
		Request: req, PathParams: params, Route: route, Options: &openapi3filter.Options{SkipSettingDefaults: true},
	}
	if err := openapi3filter.ValidateRequest(ctx, input); err != nil || e.Injected {
		return err
	}
	return openapi3filter.ValidateResponse(ctx, &openapi3filter.ResponseValidationInput{
		RequestValidationInput: input, Status: e.Status, Header: e.Header, Body: io.NopCloser(bytes.NewReader(e.Body)),
		// The description lists every success, but only some failures.
		Options: &openapi3filter.Options{IncludeResponseStatus: e.Status < http.StatusMultipleChoices},
	})
}
