#include "cli/gather.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/inputs.h"
#include "common/basics.h"
#include "common/text.h"
#include "runtime/symbols/symbols.h"

#define TAKEN "taken"
#define MAX_NUMBER 100000
/* Allows for a file server whose clock is off. */
#define JUST_WRITTEN_SECONDS 120

struct shards {
    const char *path;
    int folder;
    struct dirent **entries; /* those that are not to be deleted have an empty name */
    int count;
};

/* A collector that still runs replaces its shard by name. Under a name of its own, a shard is safe to delete later. */
static void take_shards(struct shards *shards)
{
    int64_t now = clock_read(CLOCK_REALTIME);
    shards->count = input_list(shards->folder, &shards->entries);
    for (int i = 0; i < shards->count; i++) {
        const char *name = shards->entries[i]->d_name;
        char taken[NAME_MAX + 32];
        snprintf(taken, sizeof taken, "%s.%" PRId64 "." TAKEN ".h5", name, now);
        if (!text_ends_with(name, TAKEN ".h5"))
            renameat(shards->folder, name, shards->folder, taken);
    }
    input_list_free(shards->entries, shards->count);
    shards->count = input_list(shards->folder, &shards->entries);
}

static void read_shards(struct shards *shards, struct gathered *result)
{
    for (int i = 0; i < shards->count; i++) {
        char *name = shards->entries[i]->d_name, path[PATH_MAX + NAME_MAX + 2];
        snprintf(path, sizeof path, "%s/%s", shards->path, name);
        if (!input_merge(result->profile, path, &result->warning) || !text_ends_with(name, TAKEN ".h5"))
            *name = '\0';
    }
}

static int is_unfinished(const struct dirent *entry)
{
    return text_ends_with(entry->d_name, ARCHIVE_UNFINISHED);
}

/* What a killed collector left. One that still runs finds its file gone, and writes it again. */
static void remove_unfinished(int folder)
{
    struct dirent **entries;
    int count = scandirat(folder, ".", &entries, is_unfinished, NULL);
    for (int i = 0; i < count; i++)
        unlinkat(folder, entries[i]->d_name, 0);
    input_list_free(entries, count);
}

static bool same_text(const struct profile *a, text_id in_a, const struct profile *b, text_id in_b)
{
    return strcmp(profile_text(a, in_a), profile_text(b, in_b)) == 0;
}

/* IDs come round again. An archive is another job's if it already has one of our steps, from another launch. */
static bool is_same_job(const struct profile *archive, const struct profile *shards)
{
    const struct job_row *old = job_at(archive, 0), *new = job_at(shards, 0);
    if (old->job != new->job || !same_text(archive, old->cluster, shards, new->cluster) ||
        !same_text(archive, old->user, shards, new->user))
        return false;
    for_each_row (const struct step_row, ours, &shards->steps)
        for_each_row (const struct step_row, theirs, &archive->steps)
            if (ours->attempt == theirs->attempt && ours->launch != theirs->launch &&
                same_text(shards, ours->name, archive, theirs->name))
                return false;
    return true;
}

static void numbered_path(char *path, const char *archive, int number)
{
    int stem = (int)strlen(archive) - (text_ends_with(archive, ".h5") ? 3 : 0);
    path[0] = '\0';
    if (number == 1)
        text_append(path, PATH_MAX, "%s", archive);
    else
        text_append(path, PATH_MAX, "%.*s.%d%s", stem, archive, number, archive + stem);
}

/* The BRIEF part of the newest archive in the numbered series that has this job ID, or NULL. Sets the first free
 * number. */
static struct profile *find_newest(char *path, const char *archive, int64_t job, int *free_number)
{
    struct stat status;
    struct error ignored;
    for (*free_number = 1; numbered_path(path, archive, *free_number), lstat(path, &status) == 0;)
        ++*free_number;
    for (int number = *free_number - 1; number >= 1; number--) {
        numbered_path(path, archive, number);
        struct profile *found = archive_read(path, ARCHIVE_BRIEF, &ignored);
        if (found && job_at(found, 0)->job == job && found->job_summary.count)
            return found;
        profile_destroy(found);
    }
    return NULL;
}

/* All of that archive, if it is our job's. */
static struct profile *find_own_archive(struct gathered *result, const char *archive, int *free_number)
{
    struct error ignored;
    struct profile *brief = find_newest(result->path, archive, job_at(result->profile, 0)->job, free_number);
    struct profile *found = brief ? archive_read(result->path, ARCHIVE_ALL, &ignored) : NULL;
    profile_destroy(brief);
    if (found && is_same_job(found, result->profile))
        return found;
    profile_destroy(found);
    return NULL;
}

static bool write_archive(struct gathered *result, const char *archive, struct error *error)
{
    int number;
    struct profile *own = find_own_archive(result, archive, &number);
    if (own) {
        bool merged = profile_merge(own, result->profile, error);
        profile_destroy(result->profile);
        result->profile = own;
        return merged && archive_write(own, result->path, ARCHIVE_JOB, error);
    }
    for (; number <= MAX_NUMBER; number++) {
        numbered_path(result->path, archive, number);
        if (archive_write(result->profile, result->path, ARCHIVE_NEW, error))
            return true;
        if (errno != EEXIST)
            break;
    }
    return false;
}

/* With no shard left: a step that ended at the same time may just have taken ours along. */
static bool find_gathered(struct gathered *result, const struct output_paths *paths, int64_t job, struct error *error)
{
    int number;
    struct stat status;
    struct profile *found = find_newest(result->path, paths->archive, job, &number);
    if (!found || stat(result->path, &status) != 0 || status.st_mtime < time(NULL) - JUST_WRITTEN_SECONDS) {
        profile_destroy(found);
        return fail(error, "no archive was written: no node left a shard in %s", paths->shards);
    }
    profile_destroy(result->profile);
    result->profile = found;
    return true;
}

static bool gather_locked(struct gathered *result, struct shards *shards, const char *archive, struct error *error)
{
    read_shards(shards, result);
    if (result->profile->job.count == 0)
        return fail(error, "no archive was written: %s", result->warning.text);
    /* Only the final shard of a step's first node comes with its lines. */
    bool lacks_lines = false;
    for_each_row (const struct shard_row, shard, &result->profile->shards)
        lacks_lines = lacks_lines || !shard->final || step_at(result->profile, shard->step)->nodes > 1;
    if (!write_archive(result, archive, error))
        return fail(error, "%s; the shards stay in %s", error->text, shards->path);
    for (int i = 0; i < shards->count; i++)
        if (*shards->entries[i]->d_name)
            unlinkat(shards->folder, shards->entries[i]->d_name, 0);

    /* Last, so that a crash on a broken debug file costs only lines. */
    if (lacks_lines && symbols_find_lines(result->profile, symbols_open_by_path(result->profile)))
        archive_write(result->profile, result->path, ARCHIVE_JOB, &result->warning);
    return true;
}

bool gather(struct gathered *result, const struct output_paths *paths, int64_t job, struct error *error)
{
    *result = (struct gathered){.profile = profile_create()};
    if (!result->profile)
        return fail_memory(error);
    struct shards shards = {.path = paths->shards,
                            .folder = open(paths->shards, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)};
    struct stat status;
    if (shards.folder < 0)
        return find_gathered(result, paths, job, error);
    bool gathered = (fstat(shards.folder, &status) == 0 && status.st_uid == geteuid()) ||
                    fail(error, "%s is not this user's", paths->shards);
    if (gathered) {
        flock(shards.folder, LOCK_EX);
        take_shards(&shards);
        gathered = shards.count > 0 ? gather_locked(result, &shards, paths->archive, error)
                                    : find_gathered(result, paths, job, error);
        input_list_free(shards.entries, shards.count);
        remove_unfinished(shards.folder);
        rmdir(paths->shards);
    }
    close(shards.folder);
    return gathered;
}
