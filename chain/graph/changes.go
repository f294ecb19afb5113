package graph

// Changes say how a PR's own diff differs from an earlier one, with nothing that its base brought.
type Changes struct {
	// Edits lead from the earlier diff, as it would be on the present base, to the present one.
	Edits Diff `json:"edits,omitzero"`
	// Conflicts are the files in which the earlier diff does not apply there.
	Conflicts []string `json:"conflicts,omitempty"`
	// Shed has left its diff, because the base has it now.
	Shed Diff `json:"shed,omitzero"`
	// Before and After are the PR's commits, for a person to compare. They are set only if a diff is not whole.
	Before Range `json:"before,omitzero"`
	After  Range `json:"after,omitzero"`
}

// Range is the commits that To has and From lacks.
type Range struct {
	From string `json:"from"`
	To   string `json:"to"`
}

// Same reports whether the PR still makes all of the earlier change, or finds it made, and no other.
func (c *Changes) Same() bool { return c.Edits.Empty() && len(c.Conflicts) == 0 }

// Diff is as much of a patch as a comment has room for.
type Diff struct {
	Patch string `json:"patch,omitempty"`
	// Total counts its files if Patch is only a part of it, and Largest are some of them.
	Total   int        `json:"total,omitempty"`
	Largest []DiffFile `json:"largest,omitempty"`
}

// Empty reports whether it changes nothing.
func (d Diff) Empty() bool { return d.Patch == "" && d.Total == 0 }

// DiffFile counts the changed lines of a file.
type DiffFile struct {
	Path    string `json:"path"`
	Added   int    `json:"added"`
	Removed int    `json:"removed"`
	Binary  bool   `json:"binary,omitempty"`
}

// Comparison is of a PR's head with a former one.
type Comparison struct {
	Changes
	From, To string
	// Stale is set if it holds commits that its parent once had and has no longer. They do not count as its own.
	Stale bool
	// SameCommits is set if each commit of its own is a copy of a former one.
	SameCommits bool
}

// OnlyRestacked reports whether it is the same change, by the same commits.
func (c *Comparison) OnlyRestacked() bool { return c.Same() && c.SameCommits && !c.Stale }
