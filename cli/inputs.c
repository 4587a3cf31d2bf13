#include "cli/inputs.h"

#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/basics.h"
#include "common/text.h"
#include "hdf5schema/formula.h"
#include "hdf5schema/summary.h"

static int is_archive_name(const struct dirent *entry)
{
    return text_ends_with(entry->d_name, ".h5");
}

int input_list(int folder, struct dirent ***entries)
{
    return scandirat(folder, ".", entries, is_archive_name, versionsort);
}

void input_list_free(struct dirent **entries, int count)
{
    for (int i = 0; i < count; i++)
        free(entries[i]);
    if (count >= 0)
        free(entries);
}

static bool merge_file(struct profile *into, const char *path, struct error *error)
{
    struct profile *from = archive_read(path, ARCHIVE_ALL, error);
    bool merged = from && profile_merge(into, from, error);
    profile_destroy(from);
    return merged;
}

bool input_merge(struct profile *into, const char *path, struct error *error)
{
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return merge_file(into, path, error);
    struct dirent **entries;
    int count = input_list(folder, &entries);
    bool merged = count > 0 || fail(error, "%s is a folder with no archive or shard in it", path);
    for (int i = 0; merged && i < count; i++) {
        char file[PATH_MAX + NAME_MAX + 2];
        snprintf(file, sizeof file, "%s/%s", path, entries[i]->d_name);
        merged = merge_file(into, file, error);
    }
    input_list_free(entries, count);
    close(folder);
    return merged;
}

static bool is_archive(const char *path)
{
    struct error ignored;
    struct profile *profile = archive_read(path, ARCHIVE_BRIEF, &ignored);
    bool is_one = profile;
    profile_destroy(profile);
    return is_one;
}

/* A job whose ID was used before has a numbered archive. One that has not been merged has only its shards. */
static bool find_newest(char *path, const char *job, struct error *error)
{
    char pattern[64];
    snprintf(pattern, sizeof pattern, "%s%s{.h5,.*.h5,.h5.*.shards}", job ? "psprofile-" : "*", job ? job : "");
    glob_t found = {0};
    glob(pattern, GLOB_BRACE, NULL, &found);
    int64_t newest = -1;
    for (size_t i = 0; i < found.gl_pathc; i++) {
        struct stat status;
        if (stat(found.gl_pathv[i], &status) != 0)
            continue;
        int64_t time = S_ISDIR(status.st_mode) ? 0 : status.st_mtim.tv_sec * SECOND + status.st_mtim.tv_nsec;
        if (time > newest && (job || !time || is_archive(found.gl_pathv[i]))) {
            newest = time;
            snprintf(path, PATH_MAX, "%s", found.gl_pathv[i]);
        }
    }
    globfree(&found);
    if (newest >= 0)
        return true;
    return job ? fail(error, "there is no psprofile-%s.h5 in this folder; give the archive's path", job)
               : fail(error, "there is no archive in this folder; give the path of one");
}

static struct profile *load_folder(const char *path, struct error *error)
{
    struct profile *profile = profile_create();
    if (profile ? input_merge(profile, path, error) : fail_memory(error))
        return profile;
    profile_destroy(profile);
    return NULL;
}

struct profile *input_load(const char *input, enum archive_part part, struct error *error)
{
    char found[PATH_MAX];
    struct stat status;
    int64_t job;
    if (!input || (text_to_number(input, 0, INT64_MAX, &job) && access(input, F_OK) != 0)) {
        if (!find_newest(found, input, error))
            return NULL;
        input = found;
    }
    bool is_folder = stat(input, &status) == 0 && S_ISDIR(status.st_mode);
    struct profile *profile = is_folder ? load_folder(input, error) : archive_read(input, part, error);
    if (!profile || profile->job_summary.count)
        return profile;
    profile_sort(profile);
    if (summary_compute(profile, error))
        return profile;
    profile_destroy(profile);
    return NULL;
}

const struct event_summary_row *input_event(const struct profile *profile, const char *name, struct error *error)
{
    char known[512] = "";
    for_each_row (const struct event_summary_row, event, &profile->event_summaries) {
        if (!name || event_names_equal(name, profile_text(profile, event->name)))
            return event;
        text_append(known, sizeof known, "%s%s", *known ? ", " : "", profile_text(profile, event->name));
    }
    const char *problem = profile_text(profile, job_summary_at(profile, 0)->problem);
    if (*known)
        error_set(error, "the job did not sample \"%s\"; it sampled %s", name, known);
    else
        error_set(error, "the job sampled no event%s%s", *problem ? ": " : "", problem);
    return NULL;
}
