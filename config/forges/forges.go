// Package forges has the names by which settings refer to forges, for code that may not import their adapters.
// It is a part of the program, and no API.
package forges

// Names are those that vcs.provider and HARNESS_GRANTS take.
var Names = []string{"github", "gitlab", "gitea"}
