package runner

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/run/job"
)

// The usual files of an install, at any depth: manifests, lock files, package managers' settings, patches and packed packages.
var (
	installNames = wordSet(`
		package.json package-lock.json npm-shrinkwrap.json .npmrc .nvmrc .node-version yarn.lock .yarnrc .yarnrc.yml lerna.json
		pnpm-lock.yaml pnpm-workspace.yaml .pnpmfile.cjs .pnpmfile.mjs bun.lock bun.lockb bunfig.toml deno.json deno.jsonc deno.lock
		go.mod go.sum go.work go.work.sum
		pyproject.toml setup.py setup.cfg Pipfile Pipfile.lock poetry.lock poetry.toml uv.lock uv.toml pdm.lock pylock.toml pip.conf .python-version
		environment.yml environment.yaml pixi.toml pixi.lock
		Cargo.toml Cargo.lock rust-toolchain rust-toolchain.toml
		Gemfile Gemfile.lock gems.rb gems.locked .ruby-version composer.json composer.lock mix.exs mix.lock pubspec.yaml pubspec.lock
		pom.xml mvnw gradlew gradle.properties gradle.lockfile Package.swift Package.resolved
		global.json nuget.config NuGet.config NuGet.Config packages.lock.json Directory.Build.props Directory.Build.targets Directory.Packages.props
		.tool-versions mise.toml .mise.toml`)
	installEndings = strings.Fields(`.gemspec .gradle .gradle.kts .versions.toml .csproj .fsproj .vbproj .sln .slnx .tgz .whl .gem`)
	installFolders = wordSet(`patches .yarn .cargo .bundle .mvn gradle`)
)

func wordSet(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

func isUsualInstallFile(file string) bool {
	dir, name := path.Split(file)
	if installNames[name] || slices.ContainsFunc(installEndings, func(ending string) bool { return strings.HasSuffix(name, ending) }) {
		return true
	}
	kind := path.Ext(name)
	if (kind == ".txt" || kind == ".in") && (strings.Contains(file, "requirements") || strings.Contains(name, "constraints")) {
		return true
	}
	for folder := range strings.SplitSeq(dir, "/") {
		if installFolders[folder] && (folder != "gradle" || strings.HasSuffix(dir, "gradle/wrapper/")) {
			return true
		}
	}
	return false
}

// installSees reports whether a file is among those of an install.
func installSees(install job.Install, file string) bool {
	if len(install.Files) == 0 {
		return isUsualInstallFile(file)
	}
	return job.Matches(install.Files, file)
}

// installFiles picks an install's files from a commit's.
func installFiles(install job.Install, all git.Listing) git.Listing {
	files := maps.Clone(all)
	maps.DeleteFunc(files, func(file string, entry git.Entry) bool {
		return !entry.IsFile() && !entry.IsLink() || !installSees(install, file)
	})
	return files
}
