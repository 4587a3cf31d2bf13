#!/usr/bin/env bats
# Event names, counting, groups and metrics, on this machine. emulated.bats has the hardware counters.
# shellcheck disable=SC2154,SC2016

load helpers

own_metrics() {
    mkdir -p .config/psprofile
    printf '%b' "$1" >.config/psprofile/metrics.conf
}

# event NAME COLUMN
event() {
    total "${ARCHIVE:-p.h5}" event "$2" "event=$1"
}

@test "presets of three processors have the parts and codes that papi_avail and libpfm4 give" {
    for model in skx icx amd64_fam19h_zen3; do
        LIBPFM_FORCE_PMU=$model /usr/bin/python3 "$TOP/tests/tools/compare_presets.py"
    done
}

@test "names are taken in any letter case" {
    LIBPFM_FORCE_PMU=skx run -0 psprofile events --format csv papi_l1_dcm l1d:REPLACEMENT R151 Papi_Tot_Ins
    [[ $(cut -d, -f1 <<<"$output" | xargs) == "event PAPI_L1_DCM l1d:REPLACEMENT R151 PAPI_TOT_INS" ]]
    [[ $(grep -c ',4/0x151,' <<<"$output") == 3 && ${lines[4]} == *,instructions,0/0x1,* ]]
}

@test "psprofile events lists what can be used here, with descriptions" {
    run -0 psprofile events
    [[ $output == *"page-faults "*"count, sample  "*"Page faults"* && $output == *"faults "*"Group: minor-faults"* ]]
    LIBPFM_FORCE_PMU=skx run -0 psprofile events --all
    [[ $output == *PAPI_L2_TCM*"Level 2 cache misses"*L1D:REPLACEMENT* ]]
}

@test "PAPI_TOT_CYC works wherever cycles does" {
    profile -e papi_tot_cyc splits functions 0.5
    near "$(EVENT=cycles total p.h5 function cpu_seconds function=sixty)" 0.3 0.04
}

@test "counts are exact, by rank and by core" {
    needs_two_cpus
    profile --count page-faults,time sh -c 'taskset -c 1 splits faults; taskset -c 0 splits functions 0.2'
    near "$(event page-faults total)" 50200 300
    holds "$(event page-faults counted_percent) > 99.9"
    near "$(total p.h5 core page-faults cpu=1)" 50100 300
    near "$(total p.h5 core time cpu=0) / 1e9" 0.2 0.02
    near "$(total p.h5 rank time) / 1e9" "$(total p.h5 rank cpu_seconds)" 0.02
}

@test "with a real PMU, instructions agree with perf stat" {
    reference=$(perf stat -x, -e instructions:u loops -:1000 2>&1 | cut -d, -f1)
    [[ $reference =~ ^[1-9][0-9]*$ ]] || skip "this machine has no PMU"
    profile --count PAPI_TOT_INS loops -:1000
    near "$(event PAPI_TOT_INS total)" "$reference" "0.005 * $reference"
}

@test "across ranks, a count has its extremes, median, mean, deviation and sum; a ratio comes from the sums" {
    own_metrics '[metrics]\nfaults_per_second = minor-faults / cpu_seconds\n'
    cluster 'srun -N2 -n3 -O --psprofile-count=faults_per_second sh -c "case \$SLURM_PROCID in
        0) resources peak 0 ;; 1) splits faults ;; 2) splits faults; splits faults ;; esac"'
    ARCHIVE=psprofile-1.h5
    read -r a b c < <(for rank in 0 1 2; do total $ARCHIVE rank minor-faults rank=$rank; done | xargs)
    near "$a" 100 200 && near "$b" 50100 300 && near "$c" 100200 500
    [[ $(psprofile report 1 --by event --format csv | grep ^minor) == "minor-faults,$((a + b + c)),3,$a,0,n1,$c,2,n2,$b,"* ]]
    mean="($a + $b + $c) / 3"
    near "$(event minor-faults mean)" "$mean" 0.01
    near "$(event minor-faults standard_deviation)" "sqrt((($a - $mean)^2 + ($b - $mean)^2 + ($c - $mean)^2) / 3)" 0.1
    near "$(event faults_per_second total)" "($a + $b + $c) / $(total $ARCHIVE rank cpu_seconds)" 200
    [[ $(psprofile report 1) == *"Count or metric"*minor-faults*faults_per_second* ]]
}

@test "what a node cannot count is named once, in the archive too, and its metrics are absent" {
    own_metrics '[metrics]\nboth = page-faults / arm_ac57::L1D_CACHE_REFILL\none = 2 * page-faults\n'
    run -0 cluster 'srun -n2 -N1 -O --psprofile-count=both,one,perf::CONTEXT-SWITCHES,knl::NO_ALLOC_CYCLES,perf::PAGE-FAULTS:k true'
    [[ $(grep -c 'not counted' <<<"$output") == 1 ]]
    for text in "$output" "$(archive_tool psprofile-1.h5 column shards problem)"; do
        [[ $text == *L1D_CACHE_REFILL*NO_ALLOC_CYCLES* && $text == *"CONTEXT-SWITCHES (it happens in the kernel"* ]]
        [[ $text == *"PAGE-FAULTS:k (only user space can be counted)"* ]]
    done
    [[ $(psprofile report 1 --by event --format csv | cut -d, -f1 | xargs) == "event page-faults cpu_utilization_percent one" ]]
    [[ $(psprofile report 1 --by rank --format csv | head -1) != *both* ]]
}

@test "srun refuses only what is wrong on every machine" {
    own_metrics '[groups]\nmine = page-faults, PAPI_L9_DCM\n'
    run -0 cluster 'for option in --psprofile=PAPI_L2_TMC --psprofile-count=cach --psprofile-count=mine --psprofile=ipc; do
            if srun $option true; then exit 1; fi
        done
        [[ $(srun --psprofile=PAPI_L2_TCM,l2_rqsts:miss --psprofile-count=cache,flops printenv SLURM_JOB_ID) == 1 ]]'
    [[ $output == *'srun: error: psprofile: unknown event "PAPI_L2_TMC"; did you mean PAPI_L2_TCM? `psprofile events`'* ]]
    [[ $output == *'did you mean cache?'*'metrics.conf:2: unknown event "PAPI_L9_DCM"'*'unknown event "ipc"'* ]]
    [[ -f psprofile-1.h5 ]]
}

@test "a batch job's steps inherit its counts and its binding option" {
    cluster 'sbatch --wait -Q -o log --export=NONE --psprofile-count=faults --psprofile-bind --wrap "SLURM_CONF=$SLURM_CONF /usr/bin/srun /bin/true"'
    [[ $(archive_tool psprofile-1.h5 column tasks counted_cpus | grep -c .) == 2 ]]
}

@test "a difference cannot be sampled, and its parts are suggested" {
    LIBPFM_FORCE_PMU=skx run -2 profile -e PAPI_BR_PRC touch ran
    [[ $output == *"sample its parts: BR_INST_RETIRED:CONDITIONAL,BR_MISP_RETIRED:CONDITIONAL" && ! -e ran ]]
}

@test "a period that would flood the rings is raised, with a message" {
    run -0 profile -e page-faults@1 true
    [[ $output == *"period raised: page-faults (to 10,"* && $(archive_tool p.h5 column events period) == 10 ]]
}

@test "a metrics file reads the same however it was saved, and replaces a shipped name" {
    own_metrics '\xef\xbb\xbf# mine\r\n[ Metrics ]\r\n  Twice\t=\xc2\xa0"2*PAGE-FAULTS"   # doubled\r\n\r   [GROUPS]\r\tIPC = twice ,\r\n'
    profile --count ipc true
    near "$(event Twice total)" "2 * $(event page-faults total)" 0
    holds "$(event Twice total) > 0"
}

@test "a bad definition names its file and line" {
    refuses() {
        own_metrics "$1"
        run -2 profile --count x touch ran
        [[ $output == "psprofile: $PWD/.config/psprofile/metrics.conf:$2"* && ! -e ran ]]
    }
    refuses '[metrics]\n\nx = cycles / (instructions\n' '3: expected a ) at the end'
    refuses '[metrics]\nx = cycles ^ 2\n' '2: expected one of + - * / at "^ 2"'
    refuses '[metrics]\nx = cycles-instructions\n' '2: unknown event "cycles-instructions"'
    refuses '[metrics]\nx = 2 * mips\n' '2: a formula takes only events'
    refuses '[metrics]\nx = skx::NOTHING\n' '2: unknown event "skx::NOTHING"'
    refuses '[metrics]\nx cycles\n' '2: expected [SECTION] or NAME = VALUE'
    refuses 'x = cycles\n' '1: a definition must come under'
    refuses '[groups]\nx = y\ny = x\n' '2: the group contains itself'
    refuses "[groups]\nx = $(printf 'cycles, %.0s' {1..50})\n" '2: the line is longer than'
}

@test "every shipped group and metric names only real events" {
    psprofile events --check --count "$(sed -n 's/ = .*//p' "$TOP/etc/metrics.conf" | paste -sd,)"
}

@test "with too few descriptors, counts are by rank and threads are followed, and the archive says so" {
    needs_two_cpus
    # with_descriptors LIMIT OPTIONS...: a task on two CPUs gets three quarters of LIMIT - 97, less 2 for the rings.
    with_descriptors() {
        rm -f p.h5
        as_user prlimit --nofile="$1" taskset -c 0,1 psprofile run -o p.h5 "${@:2}" resources cpus
    }
    with_descriptors 111 -e time --count faults,page-faults,perf::CPU-CLOCK
    [[ $(archive_tool p.h5 column shards problem) == "counts are by rank, not by core"* ]]
    [[ -z $(archive_tool p.h5 column tasks counted_cpus) ]]
    near "$(total p.h5 rank perf::CPU-CLOCK) / 1e9" 2.7 0.1
    with_descriptors 106 -e time,page-faults,minor-faults
    [[ $(archive_tool p.h5 column shards problem) == "sampling starts on one CPU and follows each thread"* ]]
    near "$(total p.h5 rank cpu_seconds)" 2.7 0.1
}
