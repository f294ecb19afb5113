package job

import (
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Output is something that the work's last commit must have: a file that is not
// empty, at one of these places. A place is a path, a folder or a glob.
type Output struct {
	Places []string `json:"places"`
}

// OutputRoots lists the paths below which all of the job's outputs lie.
func (j Job) OutputRoots() (roots []string) {
	for _, output := range j.Outputs {
		for _, place := range output.Places {
			if strings.ContainsAny(place, "*?[{") {
				place, _ = doublestar.SplitPattern(place)
			}
			roots = append(roots, place)
		}
	}
	slices.Sort(roots)
	return slices.Compact(roots)
}

// MissingOutputs says in a line each which outputs are not among files. That tells of each path whether it has content.
func (j Job) MissingOutputs(files map[string]bool) (faults []string) {
	for _, output := range j.Outputs {
		fault := " does not exist, or git ignores it"
		for file, hasContent := range files {
			if !Matches(output.Places, file) || j.isBookkeeping(file) && !slices.Contains(output.Places, file) {
				continue
			}
			fault = " is empty"
			if hasContent {
				fault = ""
				break
			}
		}
		if fault != "" {
			faults = append(faults, output.Places[0]+fault)
		}
	}
	return faults
}

// isBookkeeping reports whether a file is there whatever the work came to. It is an output only by its own name.
func (j Job) isBookkeeping(file string) bool {
	return file == j.Notes || slices.Contains(j.Reserved, file)
}
