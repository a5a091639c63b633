#!/usr/bin/env bash
# Fetches from Debian into the current folder, and installs nothing: apt-fetch.sh source|download|closure PACKAGE...
# A closure is the packages and all they depend on. DEBIAN_ARCH names another architecture.
# apt runs on a private state folder, so this needs no root and no deb-src line in /etc.
set -euo pipefail

state=$(mktemp -d)
trap 'rm -rf "$state"' EXIT
mkdir -p "$state/lists/partial" "$state/cache"
touch "$state/status"

kind=deb
[ "$1" != source ] || kind=deb-src
[ "$1" != closure ] || set -- install --download-only --no-install-recommends -o "Dir::Cache::Archives=$PWD" "${@:2}"
apt-get indextargets --no-release-info --format "$kind \$(REPO_URI) \$(RELEASE) \$(COMPONENT)" \
    'Created-By: Packages' | grep -E '/(debian|debian-security|ubuntu|ubuntu-ports)/ ' | sort -u >"$state/sources.list"
apt=(apt-get -qq -o "Dir::Etc::SourceList=$state/sources.list" -o Dir::Etc::SourceParts=-
    -o "Dir::State::Lists=$state/lists" -o "Dir::Cache=$state/cache" -o "APT::Sandbox::User=$(id -un)"
    -o "Dir::State::status=$state/status" -o Debug::NoLocking=1)
[ -z "${DEBIAN_ARCH:-}" ] || apt+=(-o "APT::Architecture=$DEBIAN_ARCH" -o "APT::Architectures=$DEBIAN_ARCH")
if ! { "${apt[@]}" update && "${apt[@]}" "$@"; } >"$state/log" 2>&1; then
    cat "$state/log" >&2
    exit 1
fi
