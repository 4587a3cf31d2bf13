#!/usr/bin/env bats
# An emulated node with 64 CPUs. It takes minutes, so it runs only when named: scripts/check tests/slow/wide_node.bats

load ../system/helpers

assert_all_ranks_profiled() {
    [[ $(archive_tool "$1" column tasks binding | sort | uniq -c | xargs) == "64 0-63" ]]
    [[ $(archive_tool "$1" column / state) == complete ]]
    holds "$(archive_tool "$1" column shards descriptors) <= $2"
    holds "$(archive_tool "$1" whole) >= 99"
    holds "$(archive_tool "$1" ranks | grep -c two_instructions_a_turn) >= 60"
    holds "$(total "$1" event minimum event=instructions) >= 80e6 && $(total "$1" event ranks event=instructions) == 64"
}

@test "64 unbound ranks on 64 CPUs are profiled within the budget, with many descriptors and with few" {
    # shellcheck disable=SC2016
    emulate cortex-a57 64 'psprofile finish $(launch 64 $PWD/roomy.h5 ipc loops -:80) roomy.h5
        ulimit -n 4096
        psprofile finish $(launch 64 $PWD/tight.h5 ipc loops -:80) tight.h5'
    assert_all_ranks_profiled roomy.h5 $((64 * 1024))
    [[ -z $(archive_tool roomy.h5 column shards problem) && $(archive_tool roomy.h5 column tasks counted_cpus | sort -u) == 0-63 ]]
    assert_all_ranks_profiled tight.h5 4096
    [[ $(archive_tool tight.h5 column shards problem) == *"follows each thread"*"counts are by rank"* ]]
}
