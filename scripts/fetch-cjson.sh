#!/usr/bin/env bash
# Puts cJSON's source in FOLDER/cjson, since Debian ships no static library: fetch-cjson.sh FOLDER
set -euo pipefail

scripts=$(cd "$(dirname "$0")" && pwd)
mkdir -p "$1/cjson"
target=$(cd "$1/cjson" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

if ! "$scripts/apt-fetch.sh" source cjson; then
    echo "cannot fetch cJSON's source: put cJSON.c, cJSON.h and LICENSE in $target" >&2
    exit 1
fi
cp cjson-*/LICENSE cjson-*/cJSON.h cjson-*/cJSON.c "$target"
