#!/usr/bin/env bats
# Once the caps are reached, ten times the work costs no more memory and no larger file, and the totals stay right.
# shellcheck disable=SC2154,SC2016

load helpers

# measure ARGUMENT...: sets $memory to the collector's peak with its ledger, and $bytes to the shard's size.
measure() {
    local seconds ledger
    profile -e time@10000Hz bash -c 'endless "$@"; collector=$(pgrep -o -P $PPID psprofile-coll)
        kill -TERM $collector; until ls *.shards/*.partial.h5 &>/dev/null; do sleep 0.05; done
        sleep 0.5; awk "/VmHWM/ { print \$2 }" /proc/$collector/status; stat -L -c %b /proc/$collector/fd/0
        stat -c %s *.shards/*.partial.h5' _ "$@" | xargs >figures
    read -r seconds memory ledger bytes <figures
    memory=$((memory + ledger / 2))
    echo "$*: $seconds s, $memory KiB, a shard of $bytes bytes"
    near "$(total p.h5 rank cpu_seconds)" "$seconds * 1.01 + 0.05" "0.06 + 0.01 * $seconds"
}

@test "a run that is ten times as long, and never repeats a stack" {
    measure paths 1
    short=("$memory" "$bytes")
    holds "$(columns p.h5 summary/events whole_samples) < $(columns p.h5 summary/events samples)"
    measure paths 10
    holds "$memory < 1.1 * ${short[0]} && $bytes < 1.1 * ${short[1]}"
    holds "$(total p.h5 function cpu_seconds function=spin) > 7"
}

@test "ten times as many short processes" {
    measure forks 6000
    short=("$memory" "$bytes")
    archive_tool p.h5 column processes program | grep -qF '[others]'
    measure forks 60000
    holds "$memory < 1.1 * ${short[0]} && $bytes < 1.1 * ${short[1]}"
    holds "$(total p.h5 function cpu_seconds function=spin) > 4"
}
