#!/usr/bin/env bash
# Prints the path of a tarball that holds only BusyBox and one C library, making it first if need be:
#   libc-root.sh glibc-VERSION   conda-forge's build of that glibc
#   libc-root.sh musl            Debian's musl, which must be installed
set -euo pipefail

scripts=$(cd "$(dirname "$0")" && pwd)
deps=${CPROF_DEPS:-$scripts/../build/deps}
tarball=$deps/$1.tar
arch=$(uname -m)

mkdir -p "$deps"
exec 9>"$tarball.lock"
flock 9
if [ ! -f "$tarball" ]; then
    work=$(mktemp -d)
    trap 'rm -rf "$work"' EXIT
    cd "$work"
    umask 022
    mkdir -p root/{bin,etc,lib,usr} root/tmp
    chmod 1777 root/tmp
    ln -s ../bin root/usr/bin

    "$scripts/apt-fetch.sh" download busybox-static
    dpkg-deb --extract busybox-static_*.deb busybox
    find busybox -type f -path '*/bin/busybox' -exec cp {} root/bin \;
    root/bin/busybox --list | grep -vx busybox | xargs -I {} ln -s busybox root/bin/{}

    if [ "$1" = musl ]; then
        cp "/lib/ld-musl-$arch.so.1" root/lib
    else
        environment=$("$scripts/conda-env.sh" "$1" "sysroot_linux-64=${1#glibc-}")
        find "$environment/$arch-conda-linux-gnu/sysroot/lib64/" -maxdepth 1 \
            \( -name '*.so.*' -o -name '*-2.*.so' \) -exec cp -P {} root/lib \;
        ln -s lib root/lib64
    fi
    tar -C root --owner=0 --group=0 -cf "$tarball.new" .
    mv "$tarball.new" "$tarball"
fi
echo "$tarball"
