# What the system tests share. Each runs in a folder of its own, and its jobs run as an ordinary user.
# shellcheck shell=bash disable=SC2154  # bats sets $output, $stderr and $status

bats_require_minimum_version 1.5.0

setup() {
    PATH=$STAGE/bin:$STAGE/test-bin:$PATH
    PLUGIN=$STAGE/lib/psprofile/psprofile.so
    WORK=$(mktemp -d "$STAGE/work.XXXXXX")
    install -d -m 777 "$WORK/job"
    chmod 755 "$WORK"
    cd "$WORK/job" || return
    export HOME=$PWD
    unset XDG_CONFIG_HOME
}

as_user() {
    if ((EUID == 0)); then
        setpriv --reuid "$JOB_USER" --regid "$(id -g "$JOB_USER")" --clear-groups "$@"
    else
        "$@"
    fi
}

# profile [OPTIONS] COMMAND...: leaves p.h5.
profile() {
    rm -f p.h5
    as_user psprofile run -o p.h5 "$@"
}

# cluster SCRIPT: runs it on a private cluster, and fails if a node is left drained or a process of ours is left.
cluster() {
    # shellcheck disable=SC2016
    "${CLUSTER_WRAPPER[@]}" "$TOP/scripts/private-slurm" --user "$JOB_USER" --plugin "$PLUGIN" bash -c '
        (set -e; eval "$1")
        status=$?
        for _ in {1..100}; do
            [[ $(sinfo -h -t idle -o %D) == 2 && -z $(pgrep -r R,S,D,T psprofile) ]] && exit $status
            sleep 0.1
        done
        sinfo >&2 && pgrep -a psprofile >&2
        exit 99' _ "$1"
}

# own_installation: a copy that the test may damage, in $INSTALLED.
own_installation() {
    INSTALLED=$WORK/installed
    cp -r "$STAGE/lib/psprofile" "$INSTALLED"
    PATH=$INSTALLED:$PATH
    PLUGIN=$INSTALLED/psprofile.so
}

archive_tool() {
    /usr/bin/python3 "$TOP/tests/tools/archive.py" "$@"
}

# total ARCHIVE KEYS COLUMN [COLUMN=PATTERN...]: the sum of a column of `report --by KEYS` over the matching rows.
total() {
    psprofile report "$1" --by "$2" --format csv ${EVENT:+--event "$EVENT"} |
        /usr/bin/python3 "$TOP/tests/tools/csv_total.py" "${@:3}"
}

# stacks ARCHIVE REGEX: the samples whose folded stack matches.
stacks() {
    psprofile export "$1" | sed -E 's/ ([0-9]+)$/\t\1/' | REGEX=$2 awk -F '\t' '$1 ~ ENVIRON["REGEX"] { n += $2 } END { print n + 0 }'
}

# near VALUE EXPECTED TOLERANCE
near() {
    holds "$1 >= $2 - $3 && $1 <= $2 + $3"
}

holds() {
    awk "BEGIN { exit !($1) }" || {
        echo "false: $1" >&2
        return 1
    }
}

# line_of FILE NAME: the line of a test program that carries the comment "line of NAME".
line_of() {
    grep -n "line of $2" "$TOP/tests/programs/$1" | cut -d: -f1
}

# melt STEPS: writes LAMMPS's melt example as in.melt.
melt() {
    sed "s/^run.*/run $1/" /usr/share/lammps/examples/melt/in.melt >in.melt
}

needs_two_cpus() {
    taskset -c 0 taskset -c 1 true || skip "needs CPUs 0 and 1"
}

# emulate CPU_MODEL CPUS SCRIPT: see tests/emulated/run.
emulate() {
    [[ -f $BUILD/aarch64/initrd ]] || skip "needs tests/emulated/prepare BUILD/aarch64, which scripts/check runs on Debian"
    "$TOP/tests/emulated/run" "$BUILD/aarch64" "$@"
}
