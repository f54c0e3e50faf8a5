#!/usr/bin/env bash
# Holds a binary to each scored client scenario of the official MCP conformance suite, which must be on the PATH.
# Usage: scripts/mcp_conformance.sh BINARY
set -euo pipefail

client="$(realpath "$(dirname "$0")/mcp_conformance_client.py") $(realpath "$1")"
for revision in 2025-11-25 2026-07-28; do
  scenarios=$(conformance list --requirements "$revision" | sed -n '/^Client scenarios/,/^$/s/^  - //p')
  [[ -n $scenarios ]]
  for scenario in $scenarios; do
    if ! report=$(conformance client --command "$client" --spec-version "$revision" --scenario "$scenario" 2>&1); then
      echo "$report"
      exit 1
    fi
  done
  echo "MCP $revision: all $(wc -w <<<"$scenarios") scored scenarios pass."
done
