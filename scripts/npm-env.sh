#!/usr/bin/env bash
# Links viewer/node_modules to the packages of viewer/package-lock.json, fetching them first if need be.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
deps=${CPROF_DEPS:-$root/build/deps}
folder=$deps/npm-$(sha256sum <"$root/viewer/package-lock.json" | cut -c 1-12)

mkdir -p "$folder"
exec 9>"$folder.lock"
flock 9
if [ ! -e "$folder/.installed" ]; then
    echo "fetching from npm: the packages of viewer/package.json" >&2
    cp "$root"/viewer/{package.json,package-lock.json,.npmrc} "$folder"
    (cd "$folder" && npm ci --ignore-scripts --loglevel=error >&2)
    touch "$folder/.installed"
fi
rm -rf "$root/viewer/node_modules"
ln -s "$folder/node_modules" "$root/viewer/node_modules"
