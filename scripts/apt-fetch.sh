#!/usr/bin/env bash
# Fetches from Debian into the current folder, and installs nothing: apt-fetch.sh source|download PACKAGE
# apt runs on a private state folder, so this needs no root and no deb-src line in /etc.
set -euo pipefail

state=$(mktemp -d)
trap 'rm -rf "$state"' EXIT
mkdir -p "$state/lists/partial" "$state/cache"

kind=deb
[ "$1" = download ] || kind=deb-src
apt-get indextargets --no-release-info --format "$kind \$(REPO_URI) \$(RELEASE) \$(COMPONENT)" \
    'Created-By: Packages' | grep -E '/(debian|ubuntu)/ ' | sort -u >"$state/sources.list"
apt=(apt-get -qq -o "Dir::Etc::SourceList=$state/sources.list" -o Dir::Etc::SourceParts=-
    -o "Dir::State::Lists=$state/lists" -o "Dir::Cache=$state/cache" -o "APT::Sandbox::User=$(id -un)")
if ! { "${apt[@]}" update && "${apt[@]}" "$1" "$2"; } >"$state/log" 2>&1; then
    cat "$state/log" >&2
    exit 1
fi
