#!/usr/bin/env bash
# Usage: archive.sh FOLDER TARGET
# Installs the wheel in FOLDER, runs the demo with an empty home, and puts an archive of the same
# binary and a file of checksums beside the wheel.
set -euo pipefail
repository=$(cd "$(dirname "$0")/.." && pwd)
output=$(cd "$1" && pwd)
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
cd "$scratch"

python3 -m venv environment
environment/bin/pip install --quiet --no-index "$output"/*.whl
mkdir home
env -i HOME="$scratch/home" environment/bin/praisonai tui simulate --demo >/dev/null

version=$(environment/bin/praisonai --version)
name=praisonai-${version##* }-$2
mkdir "$name"
cp environment/bin/praisonai "$repository"/{LICENSE,README.md,CHANGELOG.md} "$name"
tar -czf "$output/$name.tar.gz" "$name"
cd "$output"
shasum -a 256 -- *.whl "$name.tar.gz" >"$name.sha256"
