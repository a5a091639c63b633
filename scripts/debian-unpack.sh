#!/usr/bin/env bash
# Prints a folder that holds Debian's packages and their dependencies, unpacked, making it first if need be:
#   debian-unpack.sh DEBIAN_ARCH NAME PACKAGE...
# Nothing is installed, so no service starts and the machine's list of architectures stays as it is.
set -euo pipefail

scripts=$(cd "$(dirname "$0")" && pwd)
deps=${CPROF_DEPS:-$scripts/../build/deps}
export DEBIAN_ARCH=$1
folder=$deps/$1-$2
shift 2

mkdir -p "$deps"
exec 9>"$folder.lock"
flock 9
if [ "$(cat "$folder/.packages" 2>/dev/null)" != "$*" ]; then
    echo "fetching from Debian, for $DEBIAN_ARCH: $*" >&2
    work=$(mktemp -d)
    trap 'rm -rf "$work"' EXIT
    (cd "$work" && "$scripts/apt-fetch.sh" closure "$@")
    rm -rf "$folder"
    for package in "$work"/*.deb; do
        dpkg-deb --extract "$package" "$folder"
    done
    echo "$*" >"$folder/.packages"
fi
echo "$folder"
