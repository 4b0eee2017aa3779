#!/usr/bin/env bash
# Compresses and checksums this repository's sources on four local nodes, kills one of them midway, and
# checks every result. Run it with `./dev demo`.
set -euo pipefail
repository=$(readlink -f "$(dirname "$0")/..")
PATH=${POTLUCK_BIN:-$repository/build/bin}:/usr/bin:/bin
scratch=$(mktemp -d)
trap 'potluck-testbed down "$scratch/pool"; rm -rf "$scratch"' EXIT
export POTLUCK_HOME=$scratch/pool/n1

step() { printf '\n== %s\n' "$*"; }

step "Starting four nodes, which share no files and have no server"
potluck-testbed up "$scratch/pool" --nodes 4 --slots 2
potluck nodes

mkdir "$scratch/work"
cp -r "$repository"/{protocol,config,overlay,balancing,node} "$scratch/work"
cd "$scratch/work"
find . -name '*.[ch]pp' | sort >"$scratch/files"
count=$(wc -l <"$scratch/files")

step "Compressing and checksumming $count source files (each task also sleeps, to leave time for a crash)"
job=$(potluck submit --output '{}.gz' 'sleep 0.2; gzip -k {} && sha256sum {}' :::: "$scratch/files")
(
  for _ in {1..600}; do
    ! potluck results "$job" | grep -w n3 >/dev/null || break
    sleep 0.1
  done
  sleep 1
  kill -KILL "$(<"$scratch/pool/n3/node.pid")"
  printf '\r== Killed n3 with SIGKILL, in the middle of its work%20s\n' ''
) &
potluck wait -k "$job" >"$scratch/sums"
wait $!
potluck nodes

step "Checking the results"
xargs -d '\n' sha256sum <"$scratch/files" | cmp - "$scratch/sums"
while read -r file; do gzip -dc "$file.gz" | cmp - "$file"; done <"$scratch/files"
echo "All $count checksums match sha256sum, and all $count archives unpack to their sources."

step "Cleaning up"
