package setup

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/agentharness/agent-harness/internal/forge/github"
)

// Choice is the set-up page's form, as it was typed. Each field may be empty.
type Choice struct {
	Organisation string
	// Server is the address of an Enterprise Server.
	Server    string
	PublicURL string
}

// plan is a Choice that makes sense.
type plan struct {
	site         github.Site
	organisation string
	publicURL    string
}

// ChoiceError says what is wrong with each field of a Choice. It is nil for those that are right.
type ChoiceError struct {
	Organisation, PublicURL, Server error
}

func (e *ChoiceError) Error() string {
	return errors.Join(e.Organisation, e.PublicURL, e.Server).Error()
}

// plan fails with a *ChoiceError.
func (c Choice) plan() (p plan, err error) {
	var faults ChoiceError
	p.site, faults.Server = siteAt(c.Server)
	p.organisation, faults.Organisation = organisationOn(p.site, c.Organisation)
	p.publicURL, faults.PublicURL = reachableFrom(p.site, c.PublicURL)
	if faults != (ChoiceError{}) {
		return plan{}, &faults
	}
	return p, nil
}

// siteAt returns the zero Site with its error. The other fields are then judged by themselves.
func siteAt(typed string) (github.Site, error) {
	server, ok := parseAddress(cmp.Or(strings.TrimSpace(typed), "github.com"))
	if !ok {
		return github.Site{}, errors.New("the Enterprise Server's address is not a web address; write it as https://github.example.com")
	}
	return github.SiteAt(server), nil
}

var accountName = regexp.MustCompile(`^[A-Za-z0-9][\w-]{0,59}$`)

func organisationOn(site github.Site, typed string) (string, error) {
	typed = strings.TrimSpace(typed)
	if typed == "" {
		return "", nil
	}
	// People paste the address of the organisation's page, too.
	name := strings.TrimPrefix(typed, "@")
	page, ok := parseAddress(name)
	if ok && page.Path != "" && (github.SiteAt(page) == site || site == github.Site{}) {
		name = strings.TrimPrefix(strings.TrimPrefix(strings.TrimPrefix(page.Path, "/"), "orgs/"), "organizations/")
		name, _, _ = strings.Cut(name, "/")
	}
	if !accountName.MatchString(name) {
		return "", errors.New("that is not the name of an organisation; write it as in its address, or leave it empty for your own account")
	}
	return name, nil
}

func reachableFrom(site github.Site, typed string) (string, error) {
	public, err := PublicURL(typed)
	if address, ok := parseAddress(public); ok && site.Hosted() && isPrivate(address.Hostname()) {
		return "", fmt.Errorf("GitHub cannot reach %s from the internet; give a public address, or leave it empty and the server will poll", address.Hostname())
	}
	return public, err
}
