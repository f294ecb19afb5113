package github

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	gh "github.com/google/go-github/v60/github"

	"github.com/agentharness/agent-harness/internal/forge/rest"
)

// send makes a request below a repository, where go-github has no call or no type that fits.
func send[T any](ctx context.Context, c *client, method, path string, body any) (reply T, resp *gh.Response, err error) {
	req, err := c.api.NewRequest(method, "repos/"+c.repo.Name+"/"+path, body)
	if err == nil {
		resp, err = c.api.Do(ctx, req, &reply)
	}
	return reply, resp, err
}

func get[T any](ctx context.Context, c *client, path string) (T, error) {
	reply, _, err := send[T](ctx, c, http.MethodGet, path, nil)
	return reply, err
}

// list reads all pages of a list below a repository.
func list[T any](ctx context.Context, c *client, path string) ([]T, error) {
	return listIn(ctx, c, path, func(items []T) []T { return items })
}

// listIn is list for replies that wrap their items.
func listIn[Reply, T any](ctx context.Context, c *client, path string, itemsOf func(Reply) []T) ([]T, error) {
	return pages(func(page gh.ListOptions) ([]T, *gh.Response, error) {
		reply, resp, err := send[Reply](ctx, c, http.MethodGet, withPage(path, page), nil)
		return itemsOf(reply), resp, err
	}).All()
}

func withPage(path string, page gh.ListOptions) string {
	separator := "?"
	if strings.Contains(path, "?") {
		separator = "&"
	}
	return fmt.Sprintf("%s%spage=%d&per_page=%d", path, separator, page.Page, page.PerPage)
}

// pages adapts one of go-github's list calls.
func pages[T any](list func(gh.ListOptions) ([]T, *gh.Response, error)) rest.Pages[T] {
	return func(page int) ([]T, bool, error) {
		items, resp, err := list(gh.ListOptions{Page: page, PerPage: rest.PageSize})
		if err != nil {
			return nil, false, err
		}
		return items, rest.More(resp.Header, len(items)), nil
	}
}
