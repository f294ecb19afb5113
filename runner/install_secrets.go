package runner

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
	"github.com/agentharness/agent-harness/internal/run/job"
	"github.com/agentharness/agent-harness/runner/grant"
	"github.com/agentharness/agent-harness/runner/image"
)

// readInstallSecrets returns the variables that HARNESS_INSTALL_SECRETS names, with their values.
func (r *Runner) readInstallSecrets() (variables []string, err error) {
	if r.local {
		return nil, nil
	}
	for _, name := range r.settings.InstallSecrets {
		name = strings.TrimSpace(name)
		value := r.getenv(name)
		switch {
		case name == "":
		case len(longestLine(value)) < shortestSecret:
			return nil, fmt.Errorf("HARNESS_INSTALL_SECRETS: %s must be set, to at least %d bytes, or it could not be hidden", name, shortestSecret)
		default:
			variables = append(variables, name+"="+value)
		}
	}
	for _, granted := range r.grants.Names(grant.Secret) {
		if !slices.ContainsFunc(variables, func(entry string) bool { return strings.EqualFold(variableName(entry), granted) }) {
			return nil, fmt.Errorf("HARNESS_GRANTS: the secret %s is not in HARNESS_INSTALL_SECRETS", granted)
		}
	}
	return variables, nil
}

// longestLine is the part of a secret that is searched for. Its other lines, such as the frame of a key, may be in any package.
func longestLine(value string) string {
	return strings.TrimSpace(slices.MaxFunc(strings.Split(value, "\n"), func(a, b string) int { return cmp.Compare(len(a), len(b)) }))
}

// installSecretsOf returns the secrets that a job's repository was granted. Without a sandbox, any job could read them.
func (r *Runner) installSecretsOf(j job.Job) []string {
	if !r.settings.Sandboxed() || j.Install.Command == "" || !git.IsID(j.Trunk) {
		return nil
	}
	return slicesx.Filter(r.installSecrets, func(entry string) bool { return r.grants.Allows(j.FullName, grant.Secret, variableName(entry)) })
}

// fetchTrunk brings the default branch into the mirror, if its files decide who gets secrets, or name the image.
func (s *jobSpace) fetchTrunk(ctx context.Context, remote git.Remote) error {
	if len(s.secrets) == 0 && s.imageName != image.Devcontainer {
		return nil
	}
	return s.runner.storage.withMirror(ctx, s.repo, func(mirror *git.Repo) error {
		return mirror.FetchInto(ctx, remote, s.trunk, jobRefs+filepath.Base(string(s.dir))+"-trunk")
	})
}

// refuseSecrets stops the job if a file's name, content or target holds the value of one of the variables.
func refuseSecrets(file, title string, kind fs.FileMode, variables []string) error {
	if len(variables) == 0 {
		return nil
	}
	sought := secrets(slicesx.Map(variables, func(entry string) string { return longestLine(variableValue(entry)) }))
	scanner := sought.dataWriter(io.Discard)
	target, _ := os.Readlink(file) // most are no links
	fmt.Fprintln(scanner, title, target)
	if kind.IsRegular() {
		content, err := os.Open(file)
		if err != nil {
			return err
		}
		defer content.Close()
		if _, err := io.Copy(scanner, content); err != nil {
			return err
		}
	}
	scanner.flush()
	if scanner.found == nil {
		return nil
	}
	name := variableName(variables[slices.Index(sought, scanner.found[0])])
	return stop(job.InstallFailed, "It wrote the secret %s into %s, where agents could read it, so nothing of it was kept. "+
		"Have the package manager read the variable itself, or delete that file at the end of run.install.", name, sought.remove(title))
}
