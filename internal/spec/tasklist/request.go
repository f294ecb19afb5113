package tasklist

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/agentharness/agent-harness/internal/lib/document"
	"github.com/agentharness/agent-harness/internal/lib/lazy"
	"github.com/agentharness/agent-harness/internal/lib/refusal"
)

const (
	maxRequestBytes = 64 << 10
	maxRefusals     = 10
	requestForms    = `ids, a range such as T005-T008, "phase 3", US1, next or all`
)

var (
	gluedPhase = lazy.Regexp(`(?i)\b(phases?)[-:=_]?(\d)`)
	storyWords = lazy.Regexp(`(?i)\b(?:user[ -])?story\s*(\d)|\bus\s+(\d)`)
	storyTerm  = lazy.Regexp(`^(?i)us-?(\d{1,3})$`)
)

// request is the tasks that some words name, in the order of the file.
type request struct {
	tasks []int
	// byID holds those that were named one by one.
	byID map[int]bool
	all  bool
}

// Names reports whether every term of what, as Select takes it, is in this list.
func (l *List) Names(what string) bool {
	for _, term := range l.termsOf(what) {
		if _, _, err := l.term(term); err != nil && l.fitting(term) == nil {
			return false
		}
		if l.placed && keyOf(scanID(term)).family() == "T" { // that is likelier meant for a list that has such ids
			return false
		}
	}
	return len(l.Tasks) > 0
}

func (l *List) request(what string) (request, error) {
	r := request{byID: map[int]bool{}}
	if len(l.Tasks) == 0 {
		return r, l.empty()
	}
	if len(what) > maxRequestBytes {
		return r, refusal.Errorf("That list of tasks is longer than %d characters. Use a range such as T005-T008.", maxRequestBytes)
	}
	all := l.termsOf(what)
	if len(all) == 0 {
		return r, refusal.Errorf("Say which tasks: %s.", requestForms)
	}
	var refusals []string
	asked := make([]bool, len(l.Tasks))
	for _, term := range all {
		tasks, byID, err := l.term(term)
		if err != nil {
			refusals = append(refusals, err.Error())
			if len(refusals) == maxRefusals {
				break
			}
		}
		r.all = r.all || strings.EqualFold(term, "all")
		for _, i := range tasks {
			asked[i], r.byID[i] = true, r.byID[i] || byID
		}
	}
	if refusals != nil {
		return r, refusal.Errorf("%s", strings.Join(refusals, "\n"))
	}
	for i := range asked {
		if asked[i] {
			r.tasks = append(r.tasks, i)
		}
	}
	return r, nil
}

// terms splits words at commas and spaces. The numbers after "phase" each get that word.
func terms(what string) []string {
	what = gluedPhase().ReplaceAllString(what, "$1 $2")
	what = storyWords().ReplaceAllString(what, "US$1$2")
	what = spacedRange().ReplaceAllString(what, "$1-$2")
	var all []string
	wantsLabel, inPhases := false, false
	for _, word := range strings.FieldsFunc(what, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(",;，、", r) }) {
		word = strings.Trim(word, "`*\"'“”‘’[]().!:#")
		switch strings.ToLower(word) {
		case "", "and", "&", "task", "tasks":
		case "phase", "phases":
			wantsLabel, inPhases = true, true
		default:
			inPhases = wantsLabel || (inPhases && isDigit(word[0]))
			if inPhases {
				word = "phase " + word
			}
			all, wantsLabel = append(all, word), false
		}
	}
	if wantsLabel {
		all = append(all, "phase ")
	}
	return all
}

func (l *List) term(term string) (tasks []int, byID bool, err error) {
	if given := l.withGivenID(term); given != nil {
		return given, true, nil
	}
	if label, ok := strings.CutPrefix(term, "phase "); ok {
		tasks, err = l.inPhases(label)
		return tasks, false, err
	}
	if story := storyTerm().FindStringSubmatch(term); story != nil {
		number, _ := strconv.Atoi(story[1])
		tasks, err = l.inStory(number)
		return tasks, false, err
	}
	from, to, isRange := splitRange(term)
	switch {
	case strings.EqualFold(term, "all"):
		return l.sorted, false, nil
	case strings.EqualFold(term, "next"):
		next, ok := l.Next()
		if !ok {
			return nil, false, nil
		}
		return []int{next}, false, nil
	case isRange && l.withID(term) == nil:
		tasks, err = l.inRange(from, to)
		return tasks, false, err
	case !strings.ContainsAny(term, "0123456789"):
		return nil, false, unknownWord(term)
	}
	i, err := l.Find(term)
	if err != nil {
		return nil, false, err
	}
	return []int{i}, true, nil
}

func unknownWord(word string) error {
	if meant, ok := document.Nearest(word, []string{"all", "next", "phase"}); ok && len(word) > 1 {
		return refusal.Errorf("%s names no task. Did you mean %q?", document.Quote(word), meant)
	}
	return refusal.Errorf("%s names no task. Give %s.", document.Quote(word), requestForms)
}

func (l *List) inRange(from, to string) ([]int, error) {
	first, err := l.Find(from)
	if err != nil {
		return nil, err
	}
	last, err := l.Find(to)
	if err != nil {
		return nil, err
	}
	if l.Tasks[first].key > l.Tasks[last].key {
		return nil, refusal.Errorf("The range %s-%s runs backwards. Write %[2]s-%[1]s.", l.Tasks[first].ID, l.Tasks[last].ID)
	}
	return l.between(l.Tasks[first].key, l.Tasks[last].key), nil
}

// inPhases takes one label, or a range of them.
func (l *List) inPhases(labels string) ([]int, error) {
	from, to, isRange := splitRange(labels)
	if !isRange {
		return l.inPhase(labels)
	}
	first, err := l.inPhase(from)
	if err != nil {
		return nil, err
	}
	last, err := l.inPhase(to)
	if err != nil {
		return nil, err
	}
	if first[0] > last[0] {
		return nil, refusal.Errorf("Phase %s comes after phase %s. Write \"phase %[2]s-%[1]s\".", from, to)
	}
	return slices.DeleteFunc(slices.Clone(l.sorted), func(i int) bool { return i < first[0] || i > last[len(last)-1] }), nil
}
