#!/usr/bin/env bash
# Installs the Debian packages of deps/apt-NAME.txt that are missing: apt-install.sh NAME
set -euo pipefail

list=$(dirname "$0")/../deps/apt-$1.txt
if ! command -v apt-get >/dev/null; then
    echo "this is not Debian: install the equivalents of the packages in $list yourself" >&2
    exit 0
fi

missing=()
while read -r package; do
    dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing+=("$package")
done < <(grep -v '^#' "$list")
[ ${#missing[@]} -gt 0 ] || exit 0

# Two updates at once fail on each other's lock.
exec 9<"$0"
flock 9
echo "installing from Debian: ${missing[*]}" >&2
apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=600)
[ "$(id -u)" = 0 ] || apt=(sudo "${apt[@]}")
# An unreachable third-party source fails the update; the install says whether that mattered.
"${apt[@]}" update >/dev/null 2>&1 || true
"${apt[@]}" install --yes --no-install-recommends "${missing[@]}" >/dev/null
