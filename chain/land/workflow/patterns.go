package workflow

import (
	"regexp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
)

// patterns are no globs: ? and + repeat the character before them, and ** may stand inside a name.
type patterns []pattern

type pattern struct {
	*regexp.Regexp
	negated bool
}

var (
	patternToken = regexp.MustCompile(`(?s)\*\*/|\*\*|\[[^\]]+\]|\\.|.`)
	wildcards    = map[string]string{"**/": `(?:.*/)?`, "**": `.*`, "*": `[^/]*`, "?": `?`, "+": `+`}
)

// UnmarshalYAML fails for a pattern that means nothing.
func (p *patterns) UnmarshalYAML(node *yaml.Node) error {
	var written words
	if err := node.Decode(&written); err != nil {
		return err
	}
	for _, text := range written {
		text, negated := strings.CutPrefix(text, "!")
		compiled, err := regexp.Compile(`(?s)^(?:` + patternToken.ReplaceAllStringFunc(text, translate) + `)$`)
		if err != nil {
			return err
		}
		*p = append(*p, pattern{compiled, negated})
	}
	return nil
}

func translate(token string) string {
	if wildcard, ok := wildcards[token]; ok {
		return wildcard
	}
	if strings.HasPrefix(token, "[") {
		return token
	}
	return regexp.QuoteMeta(strings.TrimPrefix(token, `\`))
}

// match lets the last pattern that fits decide.
func (p patterns) match(name string) bool {
	for _, pattern := range slices.Backward(p) {
		if pattern.MatchString(name) {
			return !pattern.negated
		}
	}
	return false
}

// passes reports whether any of the names gets through a filter, if there is one.
func passes(wanted, ignored patterns, names ...string) bool {
	return wanted == nil && ignored == nil || slices.ContainsFunc(names, func(name string) bool {
		return (wanted == nil || wanted.match(name)) && !ignored.match(name)
	})
}
