#include "cli/merging/own_archive.h"

#include <string.h>

#include "common/basics.h"
#include "runtime/options/output.h"

/* Without Slurm, a launch that goes on after this long a pause is taken for another with the same identity. */
#define LONGEST_PAUSE (600 * SECOND)

int own_archive_find(char *path, const char *archive, int64_t job)
{
    int free_number = output_count_archives(archive, &(int64_t){0}) + 1;
    for (int number = free_number - 1; number >= 1; number--) {
        struct error ignored;
        output_number(path, archive, number);
        struct profile *brief = archive_read_brief(path, &ignored);
        bool is_found = brief && job_at(brief, 0)->job == job && brief->job_summary.count;
        profile_destroy(brief);
        if (is_found)
            return free_number;
    }
    *path = '\0';
    return free_number;
}

static bool same_text(const struct profile *a, text_id in_a, const struct profile *b, text_id in_b)
{
    return strcmp(profile_text(a, in_a), profile_text(b, in_b)) == 0;
}

struct launch {
    uint64_t step; /* a hash of its attempt and name, and the key */
    int64_t launch;
};

static struct launch launch_of(const struct profile *profile, const struct step_row *step)
{
    return (struct launch){text_hash(profile_text(profile, step->name)) * 31 + (uint64_t)step->attempt, step->launch};
}

/* The archive has one of our steps, but from another launch. */
static bool steps_clash(const struct profile *archive, const struct profile *merge, int64_t job)
{
    struct table ours;
    table_init(&ours, sizeof(struct launch), sizeof(uint64_t));
    for_each_row (const struct step_row, step, &merge->steps) {
        struct launch launch = launch_of(merge, step);
        if (step->job == job)
            table_intern(&ours, &launch);
    }
    bool clash = false;
    for_each_row (const struct step_row, step, &archive->steps) {
        struct launch theirs = launch_of(archive, step);
        const struct launch *found = step->job == job ? table_lookup(&ours, &theirs) : NULL;
        clash = clash || (found && found->launch != theirs.launch);
    }
    table_clear(&ours);
    return clash;
}

bool own_archive_matches(const struct profile *archive, const struct profile *merge, const struct slurm_job *slurm)
{
    const struct job_row *old = job_at(archive, 0), *new = merge->job.count ? job_at(merge, 0) : NULL;
    for_each_row (const struct attempt_row, attempt, &archive->attempts)
        if (slurm->is_known && attempt->job == slurm->id && attempt->attempt == slurm->restarts && attempt->start_ns &&
            slurm->start_ns && attempt->start_ns != slurm->start_ns)
            return false;
    /* One with no step was written by an owner that ended before its steps did. */
    if (!new || !archive->steps.count)
        return true;
    bool is_recent = old->cluster != NO_TEXT;
    for_each_row (const struct shard_row, shard, &merge->shards)
        is_recent = is_recent || shard->start_ns < job_summary_at(archive, 0)->seen_until_ns + LONGEST_PAUSE;
    return is_recent && same_text(archive, old->cluster, merge, new->cluster) &&
           same_text(archive, old->user, merge, new->user) && !steps_clash(archive, merge, old->job);
}
