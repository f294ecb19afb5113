package github

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/forge/rest"
	"github.com/agentharness/agent-harness/internal/lib/excerpt"
)

// variables has the variables of all the bot's GraphQL documents.
type variables struct {
	Owner  string `json:"owner,omitempty"`
	Name   string `json:"name,omitempty"`
	Number int    `json:"number,omitempty"`
	After  string `json:"after,omitempty"`
	ID     string `json:"id,omitempty"`
	Head   string `json:"head,omitempty"`
}

func (c *client) variablesFor(number int) variables {
	return variables{Owner: c.owner, Name: c.name, Number: number}
}

// graphQL serves what REST lacks: drafts, the merge queue and the state of threads.
func graphQL[T any](ctx context.Context, c *client, document string, vars variables) (T, error) {
	var reply struct {
		Data   T            `json:"data"`
		Errors []queryError `json:"errors"`
	}
	if strings.HasPrefix(document, "query") {
		ctx = forge.OnlyReading(ctx)
	}
	path := "graphql"
	if strings.HasSuffix(c.api.BaseURL.Path, apiPath+"/") {
		path = "../graphql"
	}
	req, err := c.api.NewRequest(http.MethodPost, path, struct {
		Query     string    `json:"query"`
		Variables variables `json:"variables"`
	}{document, vars})
	if err == nil {
		_, err = c.api.Do(ctx, req, &reply)
	}
	if err == nil && len(reply.Errors) > 0 {
		err = reply.Errors[0]
	}
	return reply.Data, err
}

func (c *client) mutate(ctx context.Context, document string, vars variables) error {
	_, err := graphQL[struct{}](ctx, c, document, vars)
	return err
}

// queryError is a failure that GraphQL reports with the status 200.
type queryError struct {
	Type       string `json:"type"`
	Message    string `json:"message"`
	Extensions struct {
		Code string `json:"code"`
	} `json:"extensions"`
}

func (e queryError) unknownField() bool { return e.Extensions.Code == "undefinedField" }

func (e queryError) Error() string {
	text := fmt.Sprintf("GitHub answered %q", excerpt.Line(e.Message, 400))
	if e.Type == "FORBIDDEN" {
		text += ": " + needsWriteAccess
	}
	if e.unknownField() {
		text += ": this Enterprise Server is too old; upgrade it"
	}
	return text
}

func (e queryError) Unwrap() error {
	if e.unknownField() {
		return forge.ErrRejected
	}
	switch e.Type {
	case "NOT_FOUND":
		return forge.ErrNotFound
	case "FORBIDDEN", "INSUFFICIENT_SCOPES":
		return forge.ErrDenied
	case "UNPROCESSABLE":
		return forge.ErrRejected
	case "RATE_LIMITED", "RATE_LIMIT":
		return &forge.RateLimitError{Until: time.Now().Add(time.Minute)}
	}
	return nil
}

// connection is one page of a list in GraphQL.
type connection[T any] struct {
	Nodes    []T
	PageInfo struct {
		HasNextPage bool
		EndCursor   string
	}
}

// nodes reads all pages of the list that pick finds in the repository of a reply.
func nodes[Repository, T any](ctx context.Context, c *client, document string, vars variables, pick func(Repository) connection[T]) ([]T, error) {
	return rest.Pages[T](func(int) ([]T, bool, error) {
		found, err := graphQL[struct{ Repository Repository }](ctx, c, document, vars)
		page := pick(found.Repository)
		vars.After = page.PageInfo.EndCursor
		return page.Nodes, page.PageInfo.HasNextPage, err
	}).All()
}
