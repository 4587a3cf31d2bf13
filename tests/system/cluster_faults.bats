#!/usr/bin/env bats
# Whatever fails on a node, the job runs to its normal end, the node stays up, and one line says what was not profiled.
# shellcheck disable=SC2154,SC2016

load helpers

# assert_job_survives CAUSE [WHAT THE FIRST TASK DOES FIRST]
assert_job_survives() {
    run -3 --separate-stderr cluster "srun -N1 -n2 -O --psprofile bash -c '
        if ((SLURM_PROCID == 0)); then ${2:-:}; fi; splits functions 0.2; echo done; exit 3'"
    echo "$stderr"
    [[ $output == $'done\ndone' ]]
    [[ $(grep -c 'not profiled' <<<"$stderr") == 1 && $stderr == *"psprofile: n1: "*"not profiled"*"$1"* ]]
}

replace_collector() {
    own_installation
    printf '#!/bin/sh\n%s\n' "$1" >"$INSTALLED/psprofile-collector"
}

@test "the collector is missing" {
    own_installation
    rm "$INSTALLED/psprofile-collector"
    assert_job_survives "psprofile-collector: No such file or directory"
    [[ -z $(ls) ]]
}

@test "the collector dies as it starts" {
    replace_collector 'exit 1'
    assert_job_survives "the collector ended early"
}

@test "the collector hangs as it starts" {
    replace_collector 'exec /bin/sleep 600'
    assert_job_survives "the collector stopped answering"
}

@test "the collector is killed while the job runs" {
    assert_job_survives "the collector ended early" 'kill -KILL $(pgrep psprofile-coll)'
}

@test "the collector hangs while the job runs" {
    assert_job_survives "the collector stopped answering" 'kill -STOP $(pgrep psprofile-coll)'
}

@test "perf events are refused" {
    CLUSTER_WRAPPER=(no-perf)
    assert_job_survives kernel.perf_event_paranoid
    [[ $stderr == *"2 of 2 tasks"* ]]
}

@test "the disk is full" {
    CLUSTER_WRAPPER=(unshare --mount)
    ((EUID == 0)) || CLUSTER_WRAPPER+=(--user --map-current-user --keep-caps)
    "${CLUSTER_WRAPPER[@]}" true || skip "needs root or user namespaces, for a small file system"
    CLUSTER_WRAPPER+=(sh -ec 'mount -t tmpfs -o size=4k none "$PWD"; cd "$PWD"; echo >filler; "$@" || s=$?; ls >../left; exit $s' _)
    assert_job_survives "No space left on device"
    [[ $(cat ../left) == filler ]]
}

@test "the output folder disappears and cannot be made again" {
    [[ $JOB_USER != root ]] || skip "root can write anywhere"
    as_user mkdir -p outer/inner
    cd outer/inner
    assert_job_survives "Permission denied" 'rmdir $PWD; chmod 555 ${PWD%/*}'
    chmod 755 "$WORK/job/outer"
}

@test "when one node's collector is killed, the archive has the other and says so" {
    run -0 cluster 'srun -N2 --psprofile bash -c "((SLURM_PROCID == 0)) || kill -KILL \$(pgrep -P \$PPID psprofile-coll); splits functions 0.3"'
    [[ $output == *"psprofile: n2: not profiled"*"no data from 1 node"* && $(ls) == psprofile-1.h5 ]]
    [[ $(psprofile report 1) == *"Trust: 1 of 2 nodes, 1 of 2 tasks"* && $(archive_tool psprofile-1.h5 column / state) == partial ]]
}

@test "an event that the node cannot count is named, and the others are sampled" {
    [[ ! $(perf stat -x, -e branches:u true 2>&1) =~ ^[0-9] ]] || skip "this machine counts branches"
    run -0 cluster 'srun --psprofile=branches,time splits functions 0.3'
    [[ $output == *"n1: not sampled: branches (this machine has no such counter)"* ]]
    near "$(total psprofile-1.h5 function cpu_seconds function=sixty)" 0.18 0.03
}

@test "a task that cannot start still ends the collector" {
    run -2 cluster 'srun -N2 --psprofile ./absent'
    [[ $(ls) == psprofile-1.h5 ]]
}
