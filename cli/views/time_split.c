#include "cli/views/time_split.h"

#include <stdio.h>

#include "cli/views/words.h"
#include "common/basics.h"
#include "hdf5schema/evidence.h"

const struct time_part_name time_part_names[PART_COUNT] = {
    {"your code", "own_code"}, {"in MPI", "mpi"},          {"OpenMP waiting", "openmp_waiting"},
    {"kernel", "kernel"},      {"unsampled", "unsampled"}, {"idle cores", "idle"},
};

bool time_split_compute(struct time_split *split, struct profile *profile)
{
    const struct event_summary_row *event = evidence_time_event(profile);
    if (!event || event->total <= 0)
        return false;
    double held = evidence_value(profile, "held_core_seconds");
    *split = (struct time_split){
        .seconds = {MAX(event->total - event->mpi - event->openmp - event->kernel - event->unsampled, 0), event->mpi,
                    event->openmp, event->kernel, event->unsampled, MAX(held - event->total, 0)},
        .total = MAX(held, event->total),
        .is_of_allocation = held > 0};
    struct words share = words_percent(split->seconds[PART_OWN_CODE], split->total);
    if (!split->is_of_allocation)
        snprintf(split->headline, sizeof split->headline, "Your code ran for %.8s of the CPU time.", share.text);
    else
        snprintf(split->headline, sizeof split->headline, "Your code ran for %.8s of the %.40s that the job held%s.",
                 share.text, words_core_time(split->total).text,
                 evidence_value(profile, "is_whole_job") > 0 ? "" : " during its profiled steps");
    return true;
}
