package forge

import (
	"regexp"
	"slices"
	"strings"
)

// Pattern is a regular expression that the text which Rule is about must match, or must not.
type Pattern struct {
	Rule      Rule   `json:"rule"`
	Regexp    string `json:"regexp,omitempty"`
	Forbidden bool   `json:"forbidden,omitempty"`
}

// allows leaves to the forge what it cannot be sure of: a pattern that it
// cannot read, and whether a message's last line break counts.
func (p Pattern) allows(text string) bool {
	re, err := regexp.Compile(p.Regexp)
	return err != nil || re.MatchString(text) != p.Forbidden || re.MatchString(strings.TrimSpace(text)) != p.Forbidden
}

// Breach is a rule that is broken, with its pattern if it has one.
type Breach struct {
	Pattern
	// Value is the address, name or subject that breaks it.
	Value string `json:"value,omitempty"`
}

// Committer is who writes commits, and pushes them as Account.
type Committer struct {
	Email   string
	Signs   bool
	Account Identity
}

// Commit is what rules judge of a commit, besides its committer.
type Commit struct {
	AuthorEmail, Message string
	Merge                bool
}

// JudgesCommits reports whether Breaches can find any.
func (b BranchRules) JudgesCommits() bool {
	return b.Signatures || b.OwnCommitter || b.NoMergeCommits || len(b.Patterns) > 0
}

// Breaches lists the rules that any commit of a committer breaks, and those that one of these does.
func (b BranchRules) Breaches(by Committer, commits ...Commit) (found []Breach) {
	own := strings.EqualFold(by.Email, by.Account.Email)
	if b.Signatures && (!by.Signs || own && by.Account.Keyless) {
		found = append(found, Breach{Pattern: Pattern{Rule: RuleSignatures}})
	}
	if b.OwnCommitter && !own {
		found = append(found, Breach{Pattern{Rule: RuleCommitter}, by.Email})
	}
	if b.NoMergeCommits && slices.ContainsFunc(commits, func(c Commit) bool { return c.Merge }) {
		found = append(found, Breach{Pattern: Pattern{Rule: RuleLinear}})
	}
	texts := map[Rule][]string{RuleCommitter: {by.Email}}
	for _, c := range commits {
		texts[RuleAuthor] = append(texts[RuleAuthor], c.AuthorEmail)
		texts[RuleMessage] = append(texts[RuleMessage], c.Message)
	}
	texts[RuleSignOff] = texts[RuleMessage]
	return append(found, b.mismatches(texts)...)
}

// NameBreaches lists the rules that the name of a new branch breaks.
func (b BranchRules) NameBreaches(branch string) []Breach {
	return b.mismatches(map[Rule][]string{RuleBranchName: {branch}})
}

func (b BranchRules) mismatches(texts map[Rule][]string) (found []Breach) {
	for _, p := range b.Patterns {
		if i := slices.IndexFunc(texts[p.Rule], func(text string) bool { return !p.allows(text) }); i >= 0 {
			firstLine, _, _ := strings.Cut(strings.TrimSpace(texts[p.Rule][i]), "\n")
			found = append(found, Breach{p, firstLine})
		}
	}
	return found
}
