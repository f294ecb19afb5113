package spec

import (
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/agentharness/agent-harness/config"
	"github.com/agentharness/agent-harness/internal/lib/document"
	"github.com/agentharness/agent-harness/internal/lib/refusal"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
	"github.com/agentharness/agent-harness/internal/spec/mission"
)

// ChooseMission is Choose among the specs that have a mission.json.
func ChooseMission(fsys fs.FS, branches config.Branches, hints Hints) (Folder, error) {
	if hints.Spec != "" {
		return Choose(fsys, branches, hints)
	}
	folders, err := Find(fsys, branches)
	if err != nil {
		return Folder{}, err
	}
	folders = slicesx.Filter(folders, func(f Folder) bool { return exists(fsys, f.File(MissionFile)) })
	if len(folders) == 0 {
		return Folder{}, refusal.Errorf(`No spec here has a %s. "plan TEXT" writes one.`, MissionFile)
	}
	if own := ownFolders(folders, branches, hints); len(own) > 0 {
		folders = own
	}
	return onlyOne(folders)
}

// ownFolders keeps the folders that a branch is named after, or else those that it changes.
func ownFolders(folders []Folder, branches config.Branches, hints Hints) []Folder {
	if own := slicesx.Filter(folders, func(f Folder) bool {
		return f.Owns(branches, hints.Branch) || f.isNamedIn(hints.Branch)
	}); len(own) > 0 {
		return own
	}
	return slicesx.Filter(folders, func(f Folder) bool { return slices.ContainsFunc(hints.ChangedPaths, f.Holds) })
}

// ChooseToPlan finds the folder for a new plan: the one that is named, or the
// branch's own if no work is laid down there yet. It is zero if a new one is needed.
func ChooseToPlan(fsys fs.FS, branches config.Branches, hints Hints) (Folder, error) {
	if hints.Spec != "" {
		folder, err := Choose(fsys, branches, hints)
		if err != nil {
			return folder, err
		}
		return folder, checkPlannable(fsys, folder)
	}
	folders, err := Find(fsys, branches)
	if err != nil {
		return Folder{}, err
	}
	var free []Folder
	for _, folder := range slicesx.Filter(folders, func(f Folder) bool { return len(ownFolders([]Folder{f}, branches, hints)) > 0 }) {
		err := checkPlannable(fsys, folder)
		if _, damaged := errors.AsType[*document.InvalidError](err); err == nil {
			free = append(free, folder)
		} else if damaged || !refusal.Is(err) {
			return Folder{}, err
		}
	}
	if free == nil {
		return Folder{}, nil
	}
	return onlyOne(ownFolders(free, branches, hints))
}

func checkPlannable(fsys fs.FS, folder Folder) error {
	s, err := Load(fsys, folder)
	switch {
	case err != nil:
		return err
	case s.mission == nil && (s.isPlan || len(s.list.Tasks) > 0):
		_, err = s.RequireMission()
	case s.mission != nil && s.mission.Status != mission.Planning:
		err = refusal.Errorf(`The mission in %s is %s. "revise" changes its plan.`, folder.Path, s.mission.Status)
	}
	return err
}

// MissionSlug names a mission's folder after the first words of its request.
func MissionSlug(request string) string {
	const mostWords = 5
	words := slices.DeleteFunc(strings.Split(Slugify(request), "-"), func(word string) bool {
		return slices.Contains([]string{"", "a", "an", "the", "please", "of", "on", "for", "to", "in", "and"}, word)
	})
	if len(words) == 0 {
		return "mission"
	}
	return strings.Join(words[:min(len(words), mostWords)], "-")
}
