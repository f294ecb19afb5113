#!/usr/bin/env bash
# Fills a new folder for HARNESS_TEST_REAL_IMAGES: a layer of Debian 12's packages for each language, and a real project with its dependencies.
# It needs Debian 12, and reaches its packages, the Go module proxy and npm's registry.
set -euo pipefail
mkdir "$1"
cd "$1"
umask 022

# layer NAME PACKAGE... unpacks packages with all that they depend on. None of their scripts runs.
layer() {
  mkdir -p "$1.debs/partial" "$1.root"
  apt-get install -qq --download-only --no-install-recommends --target-release bookworm \
    -o Dir::State::status=/dev/null -o Dir::Cache::archives="$PWD/$1.debs" -o Dir::Cache::pkgcache= -o Debug::NoLocking=1 \
    base-files bash coreutils dash grep sed libstdc++6 "${@:2}"
  for package in "$1.debs"/*.deb; do dpkg-deb --extract "$package" "$1.root"; done
  tar -cf - -C "$1.root" . | gzip -1 >"$1.tar.gz"
  rm -r "$1.debs" "$1.root"
}
layer go golang-go tzdata
layer node nodejs/bookworm npm

export GOMODCACHE=$PWD/go-modules GOFLAGS=-modcacherw
go mod download github.com/spf13/cast@v1.5.1
cp -r go-modules/github.com/spf13/cast@v1.5.1 go
go -C go mod download

export npm_config_cache=$PWD/npm-cache
mkdir node
tar -xzf "$(npm pack --silent minimist@1.2.8)" -C node --strip-components=1
cd node
npm pkg delete devDependencies # its linters and its release tools
npm install --save-dev --package-lock --omit-lockfile-registry-resolved=false --ignore-scripts --no-audit --no-fund tape@5
rm -rf node_modules .npmrc
echo node_modules/ >.gitignore
