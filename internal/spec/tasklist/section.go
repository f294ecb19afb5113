package tasklist

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/agentharness/agent-harness/internal/lib/lazy"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

var (
	englishNumbers = strings.Fields("one two three four five six seven eight nine ten")
	chineseNumbers = strings.Fields("一 二 三 四 五 六 七 八 九 十 十一 十二 十三 十四 十五")

	phaseHeading = lazy.Regexp(`^[^\pL\pN]*(?:\d+[.)]\s+)?(?:\pL+ )?(?i:phase|fase|faza|フェーズ|阶段|階段|фаза|페이즈|단계)[\s-]*` +
		`(\d+(?:\.\d+)*[a-zA-Z]?\b|[A-Z]\d*\b|[IVX]+\b|(?i:` + strings.Join(englishNumbers, "|") + `)\b|[一二三四五六七八九十]+)` +
		`|^[^\pL\pN]*((?i:final))\s+(?i:phase)|^[^\pL\pN]*第\s*(\d+|[一二三四五六七八九十]+)\s*(?:阶段|階段|フェーズ)`)
	numberedHeading = lazy.Regexp(`^[^\pL\pN]*(?:(?i:stage|sprint|milestone|wave|step|part|group)\s+(\d+(?:\.\d+)*|[A-Z])\b|(\d{1,3})(?:[.):]\s|\s))`)
	// recapHeading finds the sections that talk about tasks defined elsewhere.
	recapHeading = lazy.Regexp(`(?i)dependenc|parallel|summary|example|strategy|progress|checklist|\border\b|\bnotes?\b|overview|next steps|\bmvp\b|\bformat\b|traceab|coverage|critical path|changelog|\bstatus\b|依存|依赖|並列|并行`)
	storyName    = lazy.Regexp(`(?:\bUS|\b(?i:user story))[ -]?0*(\d{1,3})\b(?:\s?[-–]\s?US-?0*(\d{1,2})\b)?`)
)

// section is a heading and what it passes on to the lines under it.
type section struct {
	parent *section
	level  int
	title  string
	start  int // of the line after the heading

	// phase is the innermost heading that says "Phase", and numbered the outermost with another number.
	phase, numbered *section
	label           string
	recap           bool
	stories         []string
}

func (s *section) enter(heading line) *section {
	for s.parent != nil && s.level >= heading.heading {
		s = s.parent
	}
	next := &section{
		parent: s, level: heading.heading, start: heading.start + len(heading.text),
		title: strings.TrimSpace(strings.ReplaceAll(heading.text, "**", "")),
		phase: s.phase, numbered: s.numbered, recap: s.recap, stories: s.stories,
	}
	if parseHead(heading).lettered() {
		return next
	}
	if stories := storiesIn(next.title); stories != nil && next.level > 1 {
		next.stories = stories
	}
	next.label = inDigits(firstGroup(phaseHeading(), next.title))
	if next.label != "" {
		next.phase = next
	} else {
		next.label = firstGroup(numberedHeading(), next.title)
		if next.label != "" && next.numbered == nil {
			next.numbered = next
		}
	}
	if next.level > 1 && (next.phase == nil || next.phase.level == 1) && next.numbered == nil {
		next.recap = next.recap || recapHeading().MatchString(next.title)
	}
	return next
}

// takesBoldPhase reports whether a line in bold stands in for a phase's heading.
func (s *section) takesBoldPhase(text string) bool {
	return (s.phase == nil || s.phase.level == boldLevel) && phaseHeading().MatchString(text) && !beginsTask(line{text: text}) &&
		strings.HasSuffix(strings.TrimRight(text, ": "), "**") && !s.underTask()
}

func (s *section) underTask() bool {
	return s.parent != nil && (parseHead(line{text: s.title, heading: s.level}).id != "" || s.parent.underTask())
}

// inDigits lets "phase 2" name "Phase Two".
func inDigits(label string) string {
	if i := max(slices.Index(englishNumbers, strings.ToLower(label)), slices.Index(chineseNumbers, label)); i >= 0 {
		return strconv.Itoa(i + 1)
	}
	return label
}

func firstGroup(pattern *regexp.Regexp, text string) string {
	match := pattern.FindStringSubmatch(text)
	if match == nil {
		return ""
	}
	return strings.Join(match[1:], "")
}

// storiesIn finds "US1", "US-2", "User Story 3" and "US1-US3".
func storiesIn(text string) []string {
	var stories []string
	for _, match := range storyName().FindAllStringSubmatch(text, 20) {
		first, _ := strconv.Atoi(match[1])
		last, _ := strconv.Atoi(match[2])
		for n := first; n <= max(first, last); n++ {
			stories = slicesx.AppendNew(stories, "US"+strconv.Itoa(n))
		}
	}
	return stories
}

// assignPhases takes a phase from a heading that names or numbers one. Where
// the list has none, 2.1 is in phase 2, or else the sections are counted.
func (l *List) assignPhases(found []*candidate) {
	named := slices.ContainsFunc(found, func(c *candidate) bool { return c.section.phase != nil })
	headed := named || slices.ContainsFunc(found, func(c *candidate) bool { return c.section.numbered != nil })
	counted := map[*section]string{}
	intros := map[*section]string{}
	for i, c := range found {
		task := &l.Tasks[i]
		var phase *section
		switch {
		case named && c.section.phase != nil:
			phase = c.section.phase
			task.Phase = phase.label
		case headed && !named && c.section.numbered != nil:
			phase = c.section.numbered
			task.Phase = phase.label
		case !headed && !l.placed && task.key.family() == "" && task.key.prefix() == "":
			l.phaseByNumber(i)
			continue
		default:
			phase = outerSection(c, task.parts != nil)
			if !headed && counted[phase] == "" {
				counted[phase] = strconv.Itoa(len(counted) + 1)
			}
			task.Phase = counted[phase]
		}
		if _, seen := intros[phase]; !seen && phase.level > 1 {
			intros[phase] = strings.TrimSpace(l.source[min(phase.start, task.offset):task.offset])
		}
		task.PhaseTitle, task.phaseIntro = strings.ToValidUTF8(phase.title, "\uFFFD"), intros[phase]
	}
}

func (l *List) phaseByNumber(i int) {
	task := &l.Tasks[i]
	task.Phase, _, _ = strings.Cut(task.ID, ".")
	switch {
	case task.parent >= 0:
		task.PhaseTitle = l.Tasks[task.parent].PhaseTitle
	case task.Phase == task.ID:
		task.PhaseTitle = task.ID + ". " + task.Title
	}
}

// outerSection is the section, below the file's title, that a task stands in, or that it heads if it has parts.
func outerSection(c *candidate, hasParts bool) *section {
	s := c.section
	if c.heading > 0 && !hasParts {
		s = s.parent
	}
	for s.parent != nil && s.parent.level > 1 {
		s = s.parent
	}
	return s
}
