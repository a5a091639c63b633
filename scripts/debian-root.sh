#!/usr/bin/env bash
# Prints the path of a tarball of a minimal Debian system, making it first if need be:
#   debian-root.sh RELEASE
# It comes from the mirror that this machine's apt uses, so no image registry is needed.
set -euo pipefail

deps=${CPROF_DEPS:-$(cd "$(dirname "$0")/.." && pwd)/build/deps}
tarball=$deps/debian-$1.tar
PATH=$PATH:/usr/sbin:/sbin

mkdir -p "$deps"
exec 9>"$tarball.lock"
flock 9
if [ ! -f "$tarball" ]; then
    # shellcheck disable=SC2016 # apt expands this field
    mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' | grep -m 1 '/debian/$') || true
    echo "bootstrapping Debian $1" >&2
    root=()
    [ "$(id -u)" = 0 ] || root=(sudo)
    work=$(mktemp -d "$deps/debootstrap.XXXXXX")
    trap '"${root[@]}" rm -rf --one-file-system "$work"' EXIT
    # The mounts that debootstrap makes stay in a namespace that ends with it.
    if ! "${root[@]}" unshare --mount debootstrap --variant=minbase "$1" "$work/root" ${mirror:+"$mirror"} \
        >"$work/log" 2>&1; then
        tail "$work/log" >&2
        echo "cannot bootstrap Debian $1: put a tarball of its root folder at $tarball" >&2
        exit 1
    fi
    "${root[@]}" tar -C "$work/root" --exclude='./dev/*' --exclude='./var/cache/apt/archives/*.deb' -c . \
        >"$work/root.tar"
    mv "$work/root.tar" "$tarball"
fi
echo "$tarball"
