#!/usr/bin/env bats
# Cores, bindings, and each thread's time, memory and I/O.
# shellcheck disable=SC2154,SC2016

load helpers

assert_threads_on_their_cpus() {
    near "$(total "$1" thread,core cpu_seconds name=walker cpu=0)" 0.6 0.03
    near "$(total "$1" thread,core cpu_seconds name=walker cpu=1)" 1.2 0.06
    near "$(total "$1" thread,core cpu_seconds name=sitter cpu=0)" 0.9 0.045
    [[ $(total "$1" thread,core cpu_seconds name=sitter cpu=1) == 0 ]]
    holds "$(total "$1" thread migrations name=walker) >= 1"
}

@test "threads that spend known times on known CPUs are reported within 5%" {
    needs_two_cpus
    profile -e cycles@499Hz resources cpus
    assert_threads_on_their_cpus p.h5
    near "$(total p.h5 core cpu_seconds cpu=0)" 1.5 0.04
    psprofile report p.h5 --core 1 --format csv >core.csv
    near "$(/usr/bin/python3 "$TOP/tests/tools/csv_total.py" cpu_seconds <core.csv)" 1.2 0.04
    run -1 psprofile report p.h5 --core 8000
    [[ $output == *"did not run on those CPUs; it ran on 0"* ]]
}

@test "under Slurm, a thread that leaves its task's binding is followed" {
    needs_two_cpus
    cluster 'srun -n1 --psprofile=cycles@499Hz resources cpus'
    [[ $(archive_tool psprofile-1.h5 column tasks sampled_cpus) != 0-1 ]] || skip "Slurm gave the task both CPUs"
    assert_threads_on_their_cpus psprofile-1.h5
    [[ $(psprofile report 1 --by thread --format csv | grep walker) == *,1,1,* ]]
}

@test "programs that are started outside the binding are followed, with their children, and count once" {
    needs_two_cpus
    as_user taskset -c 0 psprofile run -o p.h5 -e time@499Hz taskset -c 1 sh -c 'splits processes; splits threads'
    near "$(total p.h5 function cpu_seconds function=sixty)" 1.2 0.08
    near "$(total p.h5 function cpu_seconds function=thirty)" 0.6 0.05
    holds "$(archive_tool p.h5 whole) >= 99"
}

@test "a thread that works in the kernel keeps its own time, though it has no samples" {
    as_user taskset -c 0 psprofile run -o p.h5 resources reader
    near "$(total p.h5 thread,core cpu_seconds name=reader cpu=0)" 1 0.05
    near "$(total p.h5 thread,core cpu_seconds name=resources cpu=0)" 1 0.05
}

@test "what was never read is empty, not zero" {
    profile true
    [[ $(psprofile report p.h5 --by rank --format csv | cut -d, -f9,10 | xargs) == "peak_rss_bytes,migrations ," ]]
}

@test "each thread has its own queueing, blocking, switches, faults and bytes" {
    profile resources parts
    near "$(total p.h5 thread user_seconds name=rival) + $(total p.h5 thread system_seconds name=rival)" 1 0.05
    holds "$(total p.h5 thread queue_seconds name=rival) > 0.85 && $(total p.h5 thread involuntary_switches name=rival) > 20"
    near "$(total p.h5 thread blocked_seconds name=sleeper)" 1.85 0.2
    near "$(total p.h5 thread voluntary_switches name=sleeper)" 102 3
    near "$(total p.h5 thread minor_faults name=writer)" "8 * 2^20 / $(getconf PAGESIZE)" 20
    near "$(total p.h5 thread written_bytes name=writer)" "40 * 2^20" 0
    near "$(total p.h5 process written_bytes name=resources)" "40 * 2^20" 100
}

assert_phases() {
    near "$(total "$1" rank read_bytes rank=0)" "30 * 2^20" 200000
    near "$(total "$1" rank written_bytes rank=0)" "70 * 2^20" 20000
}

@test "I/O at the last moment is counted, also under a wrapper and under Slurm" {
    profile sh -c 'resources phases; true'
    assert_phases p.h5
    cluster 'srun -n2 -N1 -O --psprofile resources phases'
    assert_phases psprofile-1.h5
    near "$(total psprofile-1.h5 node written_bytes)" "140 * 2^20" 40000
    [[ $(psprofile report 1) == *"Read 60."*" MiB, wrote 140 MiB."* ]]
}

@test "the timeline shows the phases, and adds up to the totals" {
    profile resources phases
    column() { archive_tool p.h5 column timeline "$1"; }
    near "($(column cpu_ns | paste -sd+))" "$(archive_tool p.h5 column tasks cpu_ns)" 1000
    near "($(column written_bytes | paste -sd+))" "70 * 2^20" 0
    holds "$(column cpu_ns | head -1) > 0.8 * $(column length_ns | head -1)"
    holds "$(column cpu_ns | sed -n 3p) < 0.1 * $(column length_ns | sed -n 3p) && $(column rss_bytes | head -1) > 100000"
}

@test "a peak of memory that ends 0.3 s before the exit is within 2% of time's, under Slurm too" {
    kilobytes=$(/usr/bin/time -f %M resources peak 150 2>&1)
    profile resources peak 150
    near "$(total p.h5 rank peak_rss_bytes) / 1024" "$kilobytes" "0.02 * $kilobytes"
    # The second rank's peak is the lower, so the kernel's accounts of slurmstepd's children do not have it.
    cluster 'srun -N1 -n2 -O --psprofile sh -c "sleep \$SLURM_PROCID; exec resources peak \$((300 - 150 * SLURM_PROCID))"'
    near "$(total psprofile-1.h5 rank peak_rss_bytes rank=1) / 1024" "$kilobytes" "0.02 * $kilobytes"
    near "$(total psprofile-1.h5 rank peak_rss_bytes rank=0) / 1024" "$kilobytes + 150 * 1024" "0.04 * $kilobytes"
}

@test "a node's memory counts shared pages once" {
    profile resources shared
    near "$(total p.h5 process peak_rss_bytes) / 2^20" 900 18
    near "$(total p.h5 node peak_rss_bytes) / 2^20" 300 9
}

@test "a node's memory has the pages that forked children copy, and one address space only once" {
    profile resources copied
    near "$(total p.h5 node peak_rss_bytes) / 2^20" 400 10
    profile sh -c 'resources orphaned; true'
    near "$(total p.h5 process peak_rss_bytes name=resources) / 2^20" 100 4
    near "$(total p.h5 node peak_rss_bytes) / 2^20" 100 4
}

@test "steps that run at once add up in a node's memory, and share its wall time" {
    cluster 'sbatch --wait -Q -o log --psprofile-count=time --wrap "for _ in 1 2; do
        srun --overlap sh -c \"sleep 0.3; resources peak 200; sleep 1\" & done; wait; srun resources peak 300"'
    near "$(total psprofile-1.h5 node peak_rss_bytes) / 2^20" 420 25
    seconds=$(archive_tool psprofile-1.h5 column summary/job elapsed_ns)e-9
    near "$(total psprofile-1.h5 event total event=cpu_utilization_percent)" "100 * $(total psprofile-1.h5 rank cpu_seconds) / $seconds" 0.1
}

@test "the topology is hwloc's, and two nodes that are alike share one" {
    cluster 'srun -N2 --psprofile true'
    kind() { archive_tool psprofile-1.h5 column node_kinds "$1"; }
    count() { hwloc-calc --disallowed --number-of "$1" all; }
    [[ $(archive_tool psprofile-1.h5 column nodes kind | xargs) == "0 0" ]]
    [[ $(kind packages) == "$(count package)" && $(kind numa_nodes) == "$(count numa)" ]]
    [[ $(kind cores) == "$(count core)" && $(kind cpus) == "$(count pu)" ]]
    [[ $(archive_tool psprofile-1.h5 column topology type | grep -cx L2) == "$(count l2cache)" ]]
    [[ $(psprofile report 1) == *"2 ranks on 2 nodes, bound to 2 of $((2 * $(count core))) cores"* ]]
}

@test "--psprofile-bind pins unbound tasks, and nothing else changes a binding" {
    (($(hwloc-calc --number-of core all) >= 2)) || skip "needs two cores"
    cluster 'show="grep Cpus_allowed_list /proc/self/status"
        unbound="srun -N1 -n2 --exclusive --cpu-bind=none"
        $unbound $show >bare
        $unbound --psprofile $show >profiled
        $unbound --psprofile-bind $show >pinned
        srun -N1 -n2 --cpu-bind=map_cpu:1,1 --exclusive --psprofile-bind $show >chosen'
    diff bare profiled
    [[ $(sort -u bare | wc -l) == 1 && $(sort -u pinned | wc -l) == 2 && $(cut -f2 chosen | xargs) == "1 1" ]]
    [[ $(archive_tool psprofile-3.h5 column tasks binding | sort) == "$(cut -f2 pinned | sort)" ]]
    run -0 --separate-stderr profile --bind hwloc-bind --get
    [[ $(hwloc-calc --number-of core "$output") == 1 ]]
}
