package spec

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/agentharness/agent-harness/config"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/document"
	"github.com/agentharness/agent-harness/internal/lib/refusal"
)

const maxSlugBytes = 48

var (
	numberPlaceholder = regexp.MustCompile(`\{number\}[-_/]?|[-_/]?\{number\}`)
	slugForm          = regexp.MustCompile(`^[a-z0-9]+(?:-+[a-z0-9]+)*$`)
	// notInBranch finds what a folder's name may have, and a branch's may not.
	notInBranch     = regexp.MustCompile(`^[-.]|\.$|\.lock$|\.\.|@\{|[\x01-\x20\x7f~^:?*\[\\]`)
	slugPlaceholder = regexp.MustCompile(`[-_/]?\{slug\}`)
)

// spelledOut has the Latin letters that are more than a plain one with an accent.
var spelledOut = strings.NewReplacer("ß", "ss", "æ", "ae", "œ", "oe", "ø", "o", "ł", "l", "đ", "d", "ð", "d", "þ", "th", "ı", "i")

// Slugify makes words fit for a branch or a folder: lower-case letters and
// digits between hyphens. It is empty if the text has none.
func Slugify(text string) string {
	unaccented := strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Mn, r) || r == '\'' || r == '’' {
			return -1
		}
		return unicode.ToLower(r)
	}, norm.NFKD.String(text))
	words := strings.FieldsFunc(spelledOut.Replace(unaccented), func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') })
	slug := strings.Join(words, "-")
	if len(slug) > maxSlugBytes {
		slug = slug[:maxSlugBytes+1]
		if cut := strings.LastIndexByte(slug, '-'); cut > 0 {
			return slug[:cut]
		}
		return slug[:maxSlugBytes]
	}
	return slug
}

// IsSlug reports whether text is fit to be the last part of a sub-branch's name.
func IsSlug(text string) bool {
	return slugForm.MatchString(text)
}

// Expand fills in a pattern. A part that the folder's name lacks goes with its divider.
func (f Folder) Expand(pattern, description string) string {
	if f.Number == "" {
		pattern = numberPlaceholder.ReplaceAllString(pattern, "")
	}
	if f.Slug == "" {
		pattern = slugPlaceholder.ReplaceAllString(pattern, "")
	}
	if notInBranch.MatchString(f.Slug) {
		f.Slug = cmp.Or(Slugify(f.Slug), "spec")
	}
	return strings.NewReplacer("{number}", f.Number, "{slug}", f.Slug, "{description}", description).Replace(pattern)
}

// Branch is the name of the spec's own branch.
func (f Folder) Branch(branches config.Branches) string {
	return f.Expand(branches.SpecPattern, "")
}

// SubBranches returns both spellings of a sub-branch: by subPattern, and with
// "--" after the spec's branch.
func (f Folder) SubBranches(branches config.Branches, description string) (patterned, flat string) {
	return f.Expand(branches.SubPattern, description), f.Branch(branches) + "--" + description
}

// SubBranch names a sub-branch. Git cannot have both 006-x and 006-x/part, so
// where such a branch exists, the name is 006-x--part.
func (f Folder) SubBranch(branches config.Branches, description string, exists func(branch string) bool) string {
	patterned, flat := f.SubBranches(branches, description)
	if exists(flat) && !exists(patterned) {
		return flat
	}
	for i, c := range patterned {
		if c == '/' && exists(patterned[:i]) {
			return flat
		}
	}
	return patterned
}

// Description returns the last part of a sub-branch's name, in either spelling.
func (f Folder) Description(branches config.Branches, branch string) (string, bool) {
	const blank = "\x00"
	patterned, flat := f.SubBranches(branches, blank)
	for _, spelling := range []string{flat, patterned} {
		before, after, _ := strings.Cut(spelling, blank)
		rest, hasBefore := strings.CutPrefix(branch, before)
		if description, hasAfter := strings.CutSuffix(rest, after); hasBefore && hasAfter && description != "" {
			return description, true
		}
	}
	return "", false
}

// Owns reports whether a branch is the spec's own or one of its sub-branches.
func (f Folder) Owns(branches config.Branches, branch string) bool {
	_, isSub := f.Description(branches, branch)
	return isSub || branch == f.Branch(branches)
}

func (f Folder) isNamedIn(branch string) bool {
	return slices.Contains(strings.Split(branch, "/"), f.Name)
}

// numberStarts reports whether a branch starts with the spec's number. spec-kit lets any such branch work on it.
func (f Folder) numberStarts(branch string) bool {
	return f.Number != "" && folderNamed(branch, path.Base(branch)).Number == f.Number
}

// WorksOn reports whether a branch has to do with the spec: by its name, by the spec's records, or by the paths that its commits change.
func (s *Spec) WorksOn(branches config.Branches, branch string, changed []string) bool {
	return s.Owns(branches, branch) || s.isNamedIn(branch) || s.numberStarts(branch) || slices.ContainsFunc(changed, s.Holds) ||
		slices.ContainsFunc(s.loaded.PullRequests, func(p PullRequest) bool { return p.Branch == branch && p.Status == forge.Open }) ||
		slices.ContainsFunc(s.loaded.Worktrees, func(w Worktree) bool { return w.Branch == branch })
}

// WrongBranch refuses to put the spec's progress on a branch that has nothing to do with it, and names those of existing that have.
func (s *Spec) WrongBranch(branches config.Branches, branch string, existing []string) error {
	right := slices.DeleteFunc(slices.Clone(existing), func(other string) bool { return other == branch || !s.WorksOn(branches, other, nil) })
	slices.Sort(right)
	advice := "Its branch would be " + s.Branch(branches) + ", which does not exist yet"
	if len(right) > 0 {
		advice = "It belongs on " + document.Some(slices.Compact(right))
	}
	return refusal.Errorf("%s has nothing to do with %s, so that spec's progress is not committed there. %s. Sync there, or add --force.", branch, s.Path, advice)
}
