package tasklist

import (
	"slices"
	"strings"

	"github.com/agentharness/agent-harness/internal/lib/lazy"
)

var (
	// groupName finds "Phase 2", "Phases 1-3", "US1" and "User Story 1". What stands before one says if it only tells where a task is.
	groupName = lazy.Regexp(`(?i)(\b(?:from|in|of) )?(?:\b(?:phases?|fases?|stages?|groups?|sections?|waves?|milestones?) ` +
		`((?:\d+(?:\.\d+)*[a-z]?|(?-i:[A-Z]))\b(?:(?:, | and | & |\s?[-–]\s?)\d+(?:\.\d+)*\b){0,9})|((?:\b(?-i:US)|\buser story)[ -]?\d+(?:\s?[-–]\s?US-?\d+)?\b)(-\w)?)`)
	allEarlier = lazy.Regexp(`(?i)^\W*(?:all (?:(?:the )?(?:previous|earlier|prior) )?phases|(?:the )?(?:previous|earlier|prior) phases)\b`)
	// groupNeeds finds a sentence whose subject is the group.
	groupNeeds = lazy.Regexp(`(?i)\b(?:this (?:phase|group|section|story|stage)|(?:these|all|the following) tasks|(?:every|each) task)(?: \w+){0,3}? ` +
		`(?:depends? (?:up)?on|requires?|needs?|(?:is|are) blocked by) `)
)

// statement is a dependency that is stated once, for the tasks from first up to end.
type statement struct {
	phrase     string
	line       int
	first, end int
}

// extents gives each section the range of the tasks under it.
func extents(found []*candidate) map[*section]statement {
	all := map[*section]statement{}
	first := 0
	for i, c := range found {
		if i+1 < len(found) && found[i+1].section == c.section {
			continue
		}
		for s := c.section; s != nil; s = s.parent {
			extent, seen := all[s]
			if !seen {
				extent.first = first
			}
			extent.end = i + 1
			all[s] = extent
		}
		first = i + 1
	}
	return all
}

// groupStatements reads the headings and the prose around tasks. Words between two of a section's lists are about the second.
func groupStatements(p *page, found []*candidate, groups map[*section]statement) (all []statement) {
	listingDepth := -1
	for l := range p.outside(found) {
		group, hasTasks := groups[l.section]
		if !hasTasks || l.section.level <= 1 && l.section.phase != l.section {
			continue
		}
		phrases := []string{l.text}
		if listingDepth < 0 || l.depth <= listingDepth {
			phrases, listingDepth = groupPhrases(l), -1
		}
		if slices.Contains(phrases, "") {
			listingDepth = l.depth
		}
		if phrases == nil {
			continue
		}
		next, _ := slices.BinarySearchFunc(found, l.number, func(c *candidate, number int) int { return c.number - number })
		if group.first < next && next < group.end && found[next].section == l.section {
			group.first, group.end = next, next+1
			for group.end < len(found) && found[group.end].section == l.section && found[group.end].list == found[next].list {
				group.end++
			}
		}
		group.phrase, group.line = cutPhrase(strings.Join(phrases, ", ")), l.number
		all = append(all, group)
	}
	return all
}

func groupPhrases(l line) []string {
	if l.heading == 0 && parseHead(l).id != "" { // it is about that task
		return nil
	}
	if at := groupNeeds().FindStringIndex(l.text); at != nil {
		return []string{cutPhrase(l.text[at[1]:])}
	}
	return dependencyPhrases(l.text, l.heading > 0 || strings.HasPrefix(l.text, "**"))
}

// groupIndex finds the tasks of each phase, story, and heading with an id such as "WP01: Storage", in the order of the file.
type groupIndex struct {
	phases, headings map[key][]int
	stories          map[string][]int
}

func (l *List) indexGroups(sections map[*section]statement) groupIndex {
	g := groupIndex{map[key][]int{}, map[key][]int{}, map[string][]int{}}
	var phase key
	for i := range l.Tasks {
		task := &l.Tasks[i]
		if i == 0 || task.Phase != l.Tasks[i-1].Phase {
			phase = keyOf(task.Phase)
		}
		for k := phase; len(k) > 1; k = k.whole() { // phase 3 includes 3.1
			g.phases[k] = append(g.phases[k], i)
		}
		for _, story := range task.Stories {
			g.stories[story] = append(g.stories[story], i)
		}
	}
	for s, extent := range sections {
		if h := parseHead(line{text: s.title}); h.lettered() && l.withID(h.id) == nil {
			g.headings[keyOf(h.id)] = append(g.headings[keyOf(h.id)], indexes(extent.first, extent.end)...)
		}
	}
	for _, tasks := range g.headings {
		slices.Sort(tasks)
	}
	return g
}

func indexes(first, end int) (all []int) {
	for i := first; i < end; i++ {
		all = append(all, i)
	}
	return all
}

// phase takes a label, or a range of them.
func (g groupIndex) phase(label string) []int {
	from, to, isRange := splitRange(label)
	if first, last := g.phases[keyOf(from)], g.phases[keyOf(to)]; isRange && first != nil && last != nil {
		return indexes(first[0], last[len(last)-1]+1)
	}
	return g.phases[keyOf(label)]
}

// named lists the tasks of the phases and stories that a statement names. Its tasks are in the phase own.
func (g groupIndex) named(s statement, own string) (tasks []int) {
	const most = 10
	if !strings.ContainsAny(s.phrase, "aeouAEOU") { // only ids such as T003, and the patterns are slow
		return nil
	}
	if phase := g.phase(own); allEarlier().MatchString(s.phrase) && phase != nil {
		return indexes(0, phase[0])
	}
	for _, match := range groupName().FindAllStringSubmatch(s.phrase, most) {
		if match[1] != "" || match[4] != "" {
			continue
		}
		for _, term := range terms("phase " + match[2]) {
			tasks = append(tasks, s.among(g.phase(strings.TrimPrefix(term, "phase ")))...)
		}
		for _, story := range storiesIn(match[3]) {
			tasks = append(tasks, s.among(g.stories[story])...)
		}
	}
	return tasks
}

// among returns those of a group's tasks that s waits for: none if its own are in the group, and not a story's stragglers in a later phase.
func (s statement) among(group []int) []int {
	earlier, _ := slices.BinarySearch(group, s.first)
	switch {
	case earlier < len(group) && group[earlier] < s.end:
		return nil
	case earlier > 0:
		return group[:earlier]
	}
	return group
}
