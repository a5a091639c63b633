#!/usr/bin/env bash
# Installs cprof under FOLDER and profiles the example there: demo.sh FOLDER
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)

show() {
    printf '\n$ %s\n' "$*"
    "$@"
}

find_python() {
    for python in python python3; do
        if "$python" -c 'import torch.profiler' 2>/dev/null; then
            echo "$python"
            return
        fi
    done
    local fetched
    fetched=$("$root/scripts/conda-env.sh" torch) && echo "$fetched/bin/python"
}

python=$(find_python)
mkdir -p "$1"
cd "$1"
PATH=$PWD/bin:$PATH
cp "$root/install.run" "$root/examples/train.py" .
show ./install.run --prefix="$PWD"
show cprof doctor
show cprof profile -o train --force "$python" train.py
printf '\nThe report stays for you to explore:\n\n    %q stats %q\n' "$PWD/bin/cprof" "$PWD/train.cprof"
