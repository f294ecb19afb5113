package tasklist

import (
	"strconv"
	"strings"
)

// Of makes a list of tasks that were read from another kind of file, each a phase
// of its own. Their ids may be any words without a comma, and must differ.
func Of(file string, tasks []Task) *List {
	l := &List{File: file, Tasks: tasks, byKey: map[key][]int{}, given: map[string]int{}}
	for i, task := range tasks {
		l.given[strings.ToLower(task.ID)] = i
	}
	for i := range tasks {
		task := &tasks[i]
		// That file has the last word, as a checkbox has, but there is nothing here to tick.
		task.box = box{status: Completed}
		task.Phase, task.key, task.parent = strconv.Itoa(i+1), keyOf(task.ID), -1
		task.DependsOn = append([]string{}, task.DependsOn...)
		for _, id := range task.DependsOn {
			task.needs = append(task.needs, l.given[strings.ToLower(id)])
		}
		l.byKey[task.key] = append(l.byKey[task.key], i)
	}
	l.index()
	return l
}

// termsOf keeps a given id whole, whatever it looks like.
func (l *List) termsOf(what string) (all []string) {
	if l.given == nil {
		return terms(what)
	}
	for part := range strings.SplitSeq(what, ",") {
		part = strings.TrimSpace(part)
		if l.withGivenID(part) != nil {
			all = append(all, part)
		} else {
			all = append(all, terms(part)...)
		}
	}
	return all
}

func (l *List) withGivenID(id string) []int {
	if i, ok := l.given[strings.ToLower(id)]; ok {
		return []int{i}
	}
	return nil
}
