package reference

import (
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
)

func TestEachLinkOfTheManualResolves(t *testing.T) {
	files := os.DirFS(Root(t))
	for _, page := range append(manual(t, files), "README.md", "CHANGELOG.md") {
		assert.Empty(t, brokenLinks(t, files, page), page)
	}
}

func TestTheReadmeLinksToEachPage(t *testing.T) {
	files := os.DirFS(Root(t))
	links, _ := outline(t, files, "README.md")
	assert.Subset(t, links, manual(t, files))
}

func TestABrokenLinkIsFound(t *testing.T) {
	files := fstest.MapFS{
		"README.md": {Data: []byte("# A run's `state.yaml`\n## Limits\n## Limits\n```\n# Code\n```\n")},
		"docs/a.md": {Data: []byte("# Top\n[a](#top) [b](../README.md#a-runs-stateyaml) [c](../README.md#limits-1) [d](https://example.com/x#y) `[e](code.md)`\n" +
			"[f](#gone) [g](../README.md#code) ![h](gone.png)\n\n| A |\n|---|\n| [i](README.md) |\n")},
	}
	assert.Equal(t, []string{"#gone", "../README.md#code", "gone.png", "README.md"}, brokenLinks(t, files, "docs/a.md"))
}

func manual(t *testing.T, files fs.FS) []string {
	pages, err := fs.Glob(files, "docs/*.md")
	require.NoError(t, err)
	require.NotEmpty(t, pages)
	return pages
}

func brokenLinks(t *testing.T, files fs.FS, page string) (broken []string) {
	links, _ := outline(t, files, page)
	for _, link := range links {
		address, err := url.Parse(link)
		require.NoError(t, err)
		if address.IsAbs() {
			continue
		}
		target := page
		if address.Path != "" {
			target = path.Join(path.Dir(page), address.Path)
		}
		if _, err := fs.Stat(files, target); err != nil {
			broken = append(broken, link)
		} else if address.Fragment != "" {
			if _, anchors := outline(t, files, target); !slices.Contains(anchors, address.Fragment) {
				broken = append(broken, link)
			}
		}
	}
	return broken
}

var notInAnchors = regexp.MustCompile(`[^\pL\pN _-]`)

// outline returns where a page's links and images lead, and the anchors that GitHub gives its headings.
func outline(t *testing.T, files fs.FS, page string) (links, anchors []string) {
	source, err := fs.ReadFile(files, page)
	require.NoError(t, err)
	root := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source))
	require.NoError(t, ast.Walk(root, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		switch node := node.(type) {
		case *ast.Link:
			links = append(links, string(node.Destination))
		case *ast.Image:
			links = append(links, string(node.Destination))
		case *ast.Heading:
			name := strings.ReplaceAll(notInAnchors.ReplaceAllString(strings.ToLower(string(node.Lines().Value(source))), ""), " ", "-")
			anchor := name
			for repeat := 1; slices.Contains(anchors, anchor); repeat++ {
				anchor = fmt.Sprintf("%s-%d", name, repeat)
			}
			anchors = append(anchors, anchor)
		}
		return ast.WalkContinue, nil
	}))
	return links, anchors
}
