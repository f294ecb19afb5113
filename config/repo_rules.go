package config

import (
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"
	imagename "github.com/google/go-containerregistry/pkg/name"

	"github.com/agentharness/agent-harness/config/forges"
	"github.com/agentharness/agent-harness/internal/lib/document"
	"github.com/agentharness/agent-harness/internal/lib/weburl"
)

var (
	placeholder = regexp.MustCompile(`\{[^{}]*\}`)
	reviewer    = regexp.MustCompile(`^[^\s,/@]+(/[^\s,/@]+)?$`)
	// notInBranch finds what git forbids in the name of a branch.
	notInBranch = regexp.MustCompile(`^$|^[-./]|[./]$|\.lock(/|$)|\.\.|//|/\.|@\{|[\x00-\x20\x7f~^:?*\[\\]`)
)

func (r *Repo) validate(doc *document.YAML) {
	r.Branches.validate(doc)
	r.Worktrees.validate(doc)
	document.OneOf(doc, &r.Agents.Default, "claude", "gemini", "codex", "aider")
	r.VCS.validate(doc)
	checkPositive(doc, &r.Catalyst.SyncInterval)
	checkGlobs(doc, r.Chain.Trunks)
	document.OneOf(doc, &r.Chain.Strategy, rebase, Merge)
	if r.Land.Method != "" {
		document.OneOf(doc, &r.Land.Method, "merge", "squash", "rebase")
	}
	r.Run.validate(doc)
	if r.Watch.MaxRepairs < 0 {
		doc.Faultf(&r.Watch.MaxRepairs, "is %d; it must be zero or more", r.Watch.MaxRepairs)
	}
	r.Pulls.validate(doc)
	document.OneOf(doc, &r.Commits.Style, "plain", "conventional")
}

// validate also takes the @ off a reviewer, as CODEOWNERS has it.
func (p *Pulls) validate(doc *document.YAML) {
	for i, label := range p.Labels {
		p.Labels[i] = strings.TrimSpace(label)
		if p.Labels[i] == "" {
			doc.Faultf(&p.Labels[i], "is empty; it must be the name of a label")
		}
	}
	for i, written := range p.Reviewers {
		p.Reviewers[i] = strings.TrimPrefix(strings.TrimSpace(written), "@")
		if !reviewer.MatchString(p.Reviewers[i]) {
			doc.Faultf(&p.Reviewers[i], "is %s; it must be one login, or a team as owner/team", document.Quote(written))
		}
	}
}

func (b *Branches) validate(doc *document.YAML) {
	if !filepath.IsLocal(b.SpecPrefix) || strings.Contains(b.SpecPrefix, `\`) ||
		slices.Contains(strings.Split(strings.ToLower(path.Clean(b.SpecPrefix)), "/"), ".git") {
		doc.Faultf(&b.SpecPrefix, "is %s; it must be a folder inside the repository, such as specs/", document.Quote(b.SpecPrefix))
	}
	checkPattern(doc, &b.SpecPattern, "{number}", "{slug}")
	checkPattern(doc, &b.SubPattern, "{number}", "{slug}", "{description}")
	for _, name := range []*string{&b.SpecPattern, &b.SubPattern, &b.MainBranch} {
		if notInBranch.MatchString(*name) {
			doc.Faultf(name, "is %s, which git does not allow as the name of a branch", document.Quote(*name))
		}
	}
}

// checkPattern wants each of these placeholders, and no other.
func checkPattern(doc *document.YAML, pattern *string, wanted ...string) {
	checkPlaceholders(doc, pattern, wanted...)
	missing := slices.DeleteFunc(wanted, func(name string) bool { return strings.Contains(*pattern, name) })
	if len(missing) > 0 {
		doc.Faultf(pattern, "is %s; it must also contain %s", document.Quote(*pattern), strings.Join(missing, " and "))
	}
}

func checkPlaceholders(doc *document.YAML, pattern *string, allowed ...string) {
	for _, name := range placeholder.FindAllString(*pattern, -1) {
		if !slices.Contains(allowed, name) {
			doc.Faultf(pattern, "has the placeholder %s; it may have %s", document.Quote(name), document.Choices(allowed))
		}
	}
}

func (w *Worktrees) validate(doc *document.YAML) {
	if w.BasePath == "" {
		doc.Faultf(&w.BasePath, "is empty; it must be a folder, such as ./worktree")
	}
	checkPlaceholders(doc, &w.NamePattern, "{number}", "{slug}", "{description}")
	if !filepath.IsLocal(w.NamePattern) || !placeholder.MatchString(w.NamePattern) {
		doc.Faultf(&w.NamePattern, "is %s; it must name a folder under basePath, such as {number}-{slug}-{description}", document.Quote(w.NamePattern))
	}
}

func (v *VCS) validate(doc *document.YAML) {
	if v.Provider != "" {
		document.OneOf(doc, &v.Provider, forges.Names...)
	}
	if v.APIURL == "" {
		return
	}
	if !weburl.Valid(v.APIURL) {
		doc.Faultf(&v.APIURL, "is %s; it must be an address that starts with https:// or http://", document.Quote(v.APIURL))
	}
}

var serverName = regexp.MustCompile(`^[\w-]{1,64}$`)

func (r *Run) validate(doc *document.YAML) {
	r.Image = strings.TrimSpace(r.Image)
	if _, err := imagename.ParseReference(r.Image); r.Image != "" && err != nil {
		doc.Faultf(&r.Image, "is %s; it must be an image, such as golang:1.26, or the word devcontainer", document.Quote(r.Image))
	}
	if len(r.Install.Files) > 0 && strings.TrimSpace(r.Install.Command) == "" {
		doc.Faultf(&r.Install.Command, "is empty; it must be a shell command, such as npm ci")
	}
	checkGlobs(doc, r.Install.Files)
	for i := range r.Verify {
		check := &r.Verify[i]
		if strings.TrimSpace(check.Command) == "" {
			doc.Faultf(&check.Command, "is empty; it must be a shell command, such as npm test")
		}
		checkGlobs(doc, check.Paths)
	}
	for i, name := range r.MCP {
		if !serverName.MatchString(name) {
			doc.Faultf(&r.MCP[i], "is %s; it must be the name of one of the runner's MCP servers, such as docs", document.Quote(name))
		}
	}
	checkPositive(doc, &r.MaxSteps)
	checkPositive(doc, &r.Timeout)
	checkPositive(doc, &r.Stall)
	checkPositive(doc, &r.MaxTokens)
	checkGlobs(doc, r.ProtectedPaths)
	checkGlobs(doc, r.TestPaths)
}

func checkPositive[N int | int64 | time.Duration](doc *document.YAML, field *N) {
	if *field <= 0 {
		doc.Faultf(field, "is %v; it must be more than zero", *field)
	}
}

// checkGlobs also respells "./src/" and "/src/" as "src/**": a glob that
// silently matched nothing would protect or verify nothing.
func checkGlobs(doc *document.YAML, globs []string) {
	for i, written := range globs {
		glob := strings.TrimPrefix(strings.TrimPrefix(written, "./"), "/")
		if strings.HasSuffix(written, "/") {
			glob += "**"
		}
		if glob == "" || !doublestar.ValidatePattern(glob) {
			doc.Faultf(&globs[i], "is %s; it must be a glob, such as release/* or src/**", document.Quote(written))
		}
		globs[i] = glob
	}
}
