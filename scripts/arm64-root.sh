#!/usr/bin/env bash
# Prints a folder that holds Debian's arm64 packages and their dependencies, unpacked, making it first if need be:
#   arm64-root.sh NAME PACKAGE...
# The machine's own list of architectures stays as it is.
set -euo pipefail

scripts=$(cd "$(dirname "$0")" && pwd)
deps=${CPROF_DEPS:-$scripts/../build/deps}
folder=$deps/arm64-$1
shift

mkdir -p "$deps"
exec 9>"$folder.lock"
flock 9
if [ "$(cat "$folder/.packages" 2>/dev/null)" != "$*" ]; then
    echo "fetching from Debian, for arm64: $*" >&2
    work=$(mktemp -d)
    trap 'rm -rf "$work"' EXIT
    (cd "$work" && DEBIAN_ARCH=arm64 "$scripts/apt-fetch.sh" closure "$@")
    rm -rf "$folder"
    for package in "$work"/*.deb; do
        dpkg-deb --extract "$package" "$folder"
    done
    echo "$*" >"$folder/.packages"
fi
echo "$folder"
