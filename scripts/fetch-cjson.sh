#!/usr/bin/env bash
# Puts cJSON's source in FOLDER/cjson, since Debian ships no static library: fetch-cjson.sh FOLDER
# apt runs on a private state folder, so this needs no root and no deb-src line in /etc.
set -euo pipefail

mkdir -p "$1/cjson"
target=$(cd "$1/cjson" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
mkdir -p lists/partial cache

# shellcheck disable=SC2016 # apt expands these fields
apt-get indextargets --no-release-info --format 'deb-src $(REPO_URI) $(RELEASE) $(COMPONENT)' \
    'Created-By: Packages' | grep -E '/(debian|ubuntu)/ ' | sort -u >sources.list
apt=(apt-get -qq -o "Dir::Etc::SourceList=$work/sources.list" -o Dir::Etc::SourceParts=-
    -o "Dir::State::Lists=$work/lists" -o "Dir::Cache=$work/cache" -o "APT::Sandbox::User=$(id -un)")
if ! { "${apt[@]}" update && "${apt[@]}" source cjson; } >log 2>&1; then
    cat log >&2
    echo "cannot fetch cJSON's source: put cJSON.c and cJSON.h in $target" >&2
    exit 1
fi
cp cjson-*/cJSON.h cjson-*/cJSON.c cjson-*/LICENSE "$target"
