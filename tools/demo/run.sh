#!/bin/bash
# Usage: run.sh BUILD
set -euo pipefail

coproc bakery { exec "$1/bakery"; }
pid=$!
trap 'kill "$pid"' EXIT
read -r -u "${bakery[0]}"

echo "\$ spent stat -p $pid -r 'bakery:*' -d 2s --tree"
"$1/spent" stat -p "$pid" -r 'bakery:*' -d 2s --tree
