#!/usr/bin/env bash
# Prints the folder of a conda-forge environment, creating it first if need be.
#   conda-env.sh NAME             the packages listed in deps/conda-NAME.txt
#   conda-env.sh NAME PACKAGE...  the packages given
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
deps=${CPROF_DEPS:-$root/build/deps}
name=$1
shift
packages=("$@")
[ $# -gt 0 ] || mapfile -t packages < <(grep -v '^#' "$root/deps/conda-$name.txt")
folder=$deps/$name

mkdir -p "$deps"
exec 9>"$folder.lock"
flock 9
if [ "$(cat "$folder/.packages" 2>/dev/null)" != "${packages[*]}" ]; then
    client=$(command -v micromamba mamba conda | head -n 1) || true
    if [ -z "$client" ]; then
        echo "cannot fetch ${packages[*]}: install micromamba, mamba or conda and put it on PATH" >&2
        exit 1
    fi
    echo "fetching from conda-forge: ${packages[*]}" >&2
    rm -rf "$folder"
    "$client" create --quiet --yes --prefix "$folder" --override-channels --channel conda-forge \
        "${packages[@]}" >&2
    echo "${packages[*]}" >"$folder/.packages"
fi
echo "$folder"
