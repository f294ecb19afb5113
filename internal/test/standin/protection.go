package standin

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

// Protection is one rule for branches, which the API shows and a push must meet.
type Protection struct {
	// Pattern is as the forge takes it: a star stops at a slash on GitHub, and not on GitLab. A ruleset also takes ~ALL and ~DEFAULT_BRANCH.
	Pattern string
	// Closed wants a pull request on GitHub, and a Maintainer on GitLab.
	Closed         bool
	AllowForcePush bool

	// The rest is GitHub's. Ruleset makes it one, and not a classic protection.
	Ruleset                bool
	Linear, Signed         bool
	DismissStale, LastPush bool
	// Bypass are those whom it does not bind.
	Bypass []*User

	// Only a ruleset has these. The last four are regular expressions.
	Except                                 []string
	NoCreation                             bool
	Message, Author, Committer, BranchName string
}

// PushRule is GitLab's rule for every commit of a project. The strings are regular expressions.
type PushRule struct {
	Message, ForbiddenMessage, Email, BranchName string
	OwnCommitter, Signed, SignOff                bool
}

// Environment is one of GitHub's. With no Branches, it takes those that are protected.
type Environment struct {
	Name     string
	Branches []string
	Reviewed bool
}

// AddProtection adds to Rules.Protections.
func (r *Repo) AddProtection(rules ...Protection) {
	defer r.forge.lock()()
	r.rules.Protections = slices.Concat(r.rules.Protections, rules)
}

// protections lists all that the API shows, oldest first.
func (r *Repo) protections() []Protection {
	var all []Protection
	gate := r.rules.Gate
	for _, pattern := range r.rules.Protected {
		all = append(all, Protection{Pattern: pattern, Ruleset: gate.Ruleset, DismissStale: gate.DismissStale,
			Closed: gate.Ruleset || gate.Approvals > 0 || len(gate.Checks)+len(gate.Mergers) > 0})
	}
	return append(all, r.rules.Protections...)
}

func (r *Repo) fits(pattern, branch string) bool {
	wildcards := strings.NewReplacer(`\*`, ".*")
	if r.forge.quirks.githubFeatures {
		wildcards = strings.NewReplacer(`\*\*/`, "(.*/)?", `\*`, "[^/]*")
	}
	return pattern == "~ALL" || pattern == "~DEFAULT_BRANCH" && branch == DefaultBranch ||
		regexp.MustCompile("^"+wildcards.Replace(regexp.QuoteMeta(pattern))+"$").MatchString(branch)
}

func (r *Repo) covering(rules []Protection, branch string) []Protection {
	return slicesx.Filter(rules, func(rule Protection) bool {
		return r.fits(rule.Pattern, branch) && !slices.ContainsFunc(rule.Except, func(pattern string) bool { return r.fits(pattern, branch) })
	})
}

func (r *Repo) isProtected(branch string) bool { return len(r.covering(r.protections(), branch)) > 0 }

// inForce returns the Protections that bind someone's push to a branch.
func (r *Repo) inForce(user *User, branch string) []Protection {
	rules := r.covering(r.rules.Protections, branch)
	if len(rules) > 0 && !r.forge.quirks.githubFeatures { // GitLab goes by the most permissive
		return []Protection{{
			Closed:         r.roleOf(user) < Admin && !slices.ContainsFunc(rules, func(rule Protection) bool { return !rule.Closed }),
			AllowForcePush: slices.ContainsFunc(rules, func(rule Protection) bool { return rule.AllowForcePush }),
		}}
	}
	// GitHub applies every ruleset, and one classic rule: that which names the branch, else the oldest.
	classic := slicesx.Filter(rules, func(rule Protection) bool { return !rule.Ruleset })
	rules = slicesx.Filter(rules, func(rule Protection) bool { return rule.Ruleset })
	if len(classic) > 0 {
		rules = append(rules, classic[max(0, slices.IndexFunc(classic, func(rule Protection) bool { return rule.Pattern == branch }))])
	}
	return slicesx.Filter(rules, func(rule Protection) bool { return !slices.Contains(rule.Bypass, user) })
}

// pushedCommit is what rules judge of a commit.
type pushedCommit struct {
	id, author, committer, message string
	signed, merge                  bool
}

var headerAddress = regexp.MustCompile(`(?m)^(?:author|committer) .*<(.*)>`)

// newCommits lists the commits of a move that no branch has.
func (r *Repo) newCommits(move Move) (commits []pushedCommit, err error) {
	if move.To == "" {
		return nil, nil
	}
	out, err := r.git("", "rev-list", "--header", move.To, "--not", "--branches")
	for raw := range strings.SplitSeq(out, "\x00") {
		header, indented, _ := strings.Cut(raw, "\n\n")
		if people := headerAddress.FindAllStringSubmatch(header, 2); len(people) == 2 {
			commits = append(commits, pushedCommit{
				id: header[:len(noCommit)], author: people[0][1], committer: people[1][1],
				message: strings.ReplaceAll(strings.TrimPrefix(indented, "    "), "\n    ", "\n"),
				signed:  strings.Contains(header, "\ngpgsig "), merge: strings.Count(header, "\nparent ") > 1,
			})
		}
	}
	return commits, err
}

// attempt is one branch's part of a push.
type attempt struct {
	Move
	by      *User
	forced  bool
	commits []pushedCommit
}

// violation returns the forge's words for the first of Protections and PushRule that a move breaks, or "".
func (r *Repo) violation(by *User, move Move) (words string, err error) {
	a := attempt{Move: move, by: by}
	if move.From != "" {
		lost, err := r.lostCommit(move)
		a.forced = lost != ""
		if err != nil {
			return "", err
		}
	}
	a.commits, err = r.newCommits(move)
	if err != nil {
		return "", err
	}
	for _, rule := range r.inForce(by, move.Branch) {
		if r.forge.quirks.githubFeatures {
			words = cmp.Or(words, rule.githubViolation(a))
		} else {
			words = rule.gitlabViolation(a)
		}
	}
	if words == "" && !r.forge.quirks.githubFeatures {
		words = r.rules.PushRule.violation(a)
	}
	return words, nil
}

func mismatches(pattern, text string) bool {
	return pattern != "" && !regexp.MustCompile(pattern).MatchString(text)
}
