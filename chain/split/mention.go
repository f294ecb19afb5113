package split

import (
	"regexp"
	"slices"
	"strings"

	"github.com/agentharness/agent-harness/internal/spec"
	"github.com/agentharness/agent-harness/internal/spec/tasklist"
)

// topic is what the commits of one part have in common.
type topic struct {
	// key is the same for commits that belong together.
	key   string
	slug  string
	title string
}

// maxMentions bounds the words of one message that are looked up.
const maxMentions = 20

var (
	specTrailer = regexp.MustCompile(`(?mi)^Spec:[ \t]*(\S+)`)
	taskTrailer = regexp.MustCompile(`(?mi)^Tasks?(?:-Id)?:[ \t]*#?([\w.-]*\w)`)
	// spelledOut finds "task 3" and "Task #2.1", and numbered a subject that starts with "2.1".
	spelledOut = regexp.MustCompile(`(?i)\btasks?[ :#_-]*(\d+(?:\.\d+)*)\b`)
	numbered   = regexp.MustCompile(`^[\[(]?(\d+(?:\.\d+)+)\b`)
	// idLike finds T003, t3, T-003 and GW-001a. The end of "t3.micro" makes it no id.
	idLike   = regexp.MustCompile(`(?i)\b([a-z]{1,10}[-_]?\d+(?:\.\d+)*[a-z]?(?:\.[a-z]+)?)\b`)
	usualID  = regexp.MustCompile(`(?i)^(?:t[-_]?)?0*(\d+(?:\.\d+)*[a-z]?)$`)
	phaseRef = regexp.MustCompile(`(?i)\bphase[ _-]?0*(\d+(?:\.\d+)*)\b`)
	storyRef = regexp.MustCompile(`(?i)\b(?:us-?|user story )(\d+)\b`)
)

// SpecNamed returns the spec that a commit's message says it is for, if any.
func SpecNamed(message string) string { return firstMatch(specTrailer, message) }

func firstMatch(pattern *regexp.Regexp, text string) string {
	if match := pattern.FindStringSubmatch(text); match != nil {
		return match[1]
	}
	return ""
}

// mentions lists what may be a task's id, the likeliest first.
func (c Commit) mentions() []string {
	var ids []string
	find := func(pattern *regexp.Regexp, text string) {
		for _, match := range pattern.FindAllStringSubmatch(text, maxMentions) {
			ids = append(ids, match[1])
		}
	}
	find(taskTrailer, c.Message)
	find(spelledOut, c.Subject)
	find(idLike, c.Subject)
	if c.Spec != nil {
		find(numbered, c.Subject) // with no list to ask, it is more likely a version
	}
	return ids
}

// named returns the task and the phase that a commit names. Either may be empty.
func (c Commit) named() (task, phase topic) {
	ids := c.mentions()
	for _, id := range ids {
		if listed, ok := c.listed(id); ok {
			title := listed.ID + ": " + listed.Title
			return topic{c.scope() + "task " + listed.ID, spec.Slugify(title), title}, c.phaseOf(listed)
		}
	}
	for _, id := range ids {
		if number := firstMatch(usualID, id); number != "" && !numbered.MatchString(c.Subject) {
			task = topic{c.scope() + "task " + strings.ToLower(number), spec.Slugify(c.Subject), c.Subject}
			break
		}
	}
	return task, c.namedPhase()
}

func (c Commit) listed(id string) (tasklist.Task, bool) {
	if c.Spec == nil {
		return tasklist.Task{}, false
	}
	task, err := c.Spec.Task(id)
	return task, err == nil
}

func (c Commit) namedPhase() topic {
	label, story := firstMatch(phaseRef, c.Subject), firstMatch(storyRef, c.Subject)
	if c.Spec != nil && label+story != "" {
		for _, task := range c.Spec.Tasks() {
			if label != "" && task.Phase == label || label == "" && slices.Contains(task.Stories, "US"+story) {
				return c.phaseOf(task)
			}
		}
	}
	if label == "" {
		return topic{}
	}
	return topic{c.scope() + "phase " + label, spec.Slugify("phase " + label), "Phase " + label}
}

func (c Commit) phaseOf(task tasklist.Task) topic {
	if task.Phase == "" {
		return topic{}
	}
	return topic{c.scope() + "phase " + task.Phase, spec.Slugify(task.PhaseTitle), task.PhaseTitle}
}

// scope keeps the T001 of one spec apart from that of another.
func (c Commit) scope() string {
	if c.Spec == nil {
		return ""
	}
	return c.Spec.Path + " "
}
