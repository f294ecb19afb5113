package git

import (
	"context"
	"errors"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
)

// A Submodule is what .gitmodules says of one, with the commit that is wanted at its path. Either part may be missing.
type Submodule struct {
	Name, Path, URL string
	// IsSkipped is set if a clone leaves it out too.
	IsSkipped bool
	Commit    string
}

// A Setting is a line of a file in the form of git's configuration.
type Setting struct{ Key, Value string }

// Settings returns those of a commit's file whose keys match a pattern. A file that is missing or broken has none.
func (r *Repo) Settings(ctx context.Context, commit, file, pattern string) (settings []Setting, err error) {
	out, _, err := r.headOf(ctx, maxObjectBytes, []string{"cat-file", "blob", commit + ":" + file})
	if err == nil {
		// Git passes over a byte-order mark here, and with --blob it does not.
		out, err = r.feed(ctx, out+"\n", "config", "-z", "--no-includes", "--file", "-", "--get-regexp", pattern)
	}
	if _, failed := errors.AsType[*Error](err); failed {
		return nil, nil
	}
	for key, value := range pairs(out, "\x00", "\n") {
		settings = append(settings, Setting{key, value})
	}
	return settings, err
}

// NamedSubmodules returns those of a commit's .gitmodules, without their commits.
func (r *Repo) NamedSubmodules(ctx context.Context, commit string) (modules []Submodule, err error) {
	settings, err := r.Settings(ctx, commit, ModulesFile, `^submodule\..+\.(path|url|update)$`)
	for _, setting := range settings {
		key := path.Ext(setting.Key)
		name := strings.TrimPrefix(strings.TrimSuffix(setting.Key, key), "submodule.")
		i := slices.IndexFunc(modules, func(m Submodule) bool { return m.Name == name })
		if i < 0 {
			i, modules = len(modules), append(modules, Submodule{Name: name})
		}
		switch key {
		case ".path":
			modules[i].Path = path.Clean(setting.Value)
		case ".url":
			modules[i].URL = withoutUser(setting.Value)
		default:
			modules[i].IsSkipped = setting.Value == "none"
		}
	}
	return modules, err
}

// Submodules returns those that a commit has, in order. Without a .gitmodules, it looks for none.
func (r *Repo) Submodules(ctx context.Context, commit string) (modules []Submodule, err error) {
	named, err := r.NamedSubmodules(ctx, commit)
	if named == nil || err != nil {
		return nil, err
	}
	out, err := r.run(ctx, "ls-tree", "-r", "-d", "-z", "--full-tree", commit)
	for about, name := range pairs(out, "\x00", "\t") {
		id, isSubmodule := strings.CutPrefix(about, modeSubmodule+" commit ")
		if !isSubmodule {
			continue
		}
		var module Submodule
		if i := slices.IndexFunc(named, func(m Submodule) bool { return m.Path == name }); i >= 0 {
			module = named[i]
		}
		module.Path, module.Commit = name, id
		modules = append(modules, module)
	}
	return modules, err
}

// withoutUser keeps a password that someone has committed out of logs.
func withoutUser(address string) string {
	parsed, err := url.Parse(address)
	if err != nil || parsed.User == nil {
		return address
	}
	parsed.User = nil
	return parsed.String()
}

// A Site is the address under which a forge has its repositories, with a slash at its end.
type Site string

// SiteOf takes a repository's name off its URL.
func SiteOf(cloneURL, name string) (Site, bool) {
	whole := strings.TrimSuffix(cloneURL, ".git")
	cut := max(0, len(whole)-len(name))
	return Site(whole[:cut]), strings.EqualFold(whole[cut:], name) && strings.HasSuffix(whole[:cut], "/")
}

// URL is where git finds a repository.
func (s Site) URL(name string) string { return string(s) + name + ".git" }

var (
	scpLike  = regexp.MustCompile(`^(?:[^@/]+@)?([^:/]+):/?([^/].*)$`)
	repoName = regexp.MustCompile(`^\.?\w[\w.+-]*(/[.-]?\w[\w.+-]*)+$`)
)

// Name tells which of the site's repositories an address in the repository called from stands for, if any.
func (s Site) Name(from, address string) (name string, ok bool) {
	if strings.HasPrefix(address, "./") || strings.HasPrefix(address, "../") {
		name = path.Join(from, address)
	} else {
		name = s.pathOf(scpLike.ReplaceAllString(address, "ssh://$1/$2"))
	}
	name = strings.TrimSuffix(strings.TrimRight(name, "/"), ".git")
	return name, repoName.MatchString(name)
}

// pathOf is empty for the URL of another site.
func (s Site) pathOf(address string) string {
	site, siteErr := url.Parse(strings.ToLower(string(s)))
	target, err := url.Parse(address)
	if siteErr != nil || err != nil {
		return ""
	}
	host := strings.ToLower(target.Hostname())
	switch target.Scheme {
	case "http", "https":
		rest, isBelow := strings.CutPrefix(target.Path, site.Path)
		if isBelow && strings.TrimPrefix(host, "www.") == strings.TrimPrefix(site.Hostname(), "www.") && unusualPort(target) == unusualPort(site) {
			return rest
		}
	case "ssh", "git+ssh", "git":
		// These have a port of their own, and on GitHub and GitLab a second name, for port 443.
		if slices.Contains([]string{site.Hostname(), "ssh." + site.Hostname(), "altssh." + site.Hostname()}, host) {
			return strings.TrimPrefix(target.Path, "/")
		}
	}
	return ""
}

func unusualPort(address *url.URL) string {
	if port := address.Port(); port != "80" && port != "443" {
		return port
	}
	return ""
}

var signInPage = regexp.MustCompile(`unable to update url base from redirection|is this a git repository`)

// IsPublic reports whether git can read a repository with no credentials. It fails if the forge gives no answer to that.
func IsPublic(ctx context.Context, address string) (bool, error) {
	err := Reach(ctx, Remote{URL: address})
	failed, ok := errors.AsType[*Error](err)
	if !ok {
		return err == nil, err
	}
	// A proxy that sends git to its sign-in page gives it no status to go by.
	if errors.Is(err, ErrDenied) || failed.Stderr == credentialsRefused || signInPage.MatchString(failed.Stderr) {
		return false, nil
	}
	return false, err
}

// AllTags is to tags what AllBranches is to branches.
const AllTags = "+refs/tags/*:refs/tags/*"
