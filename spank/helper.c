#include "spank/helper.h"

#include <fcntl.h>
#include <inttypes.h>
#include <slurm/spank.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/basics.h"
#include "common/text.h"
#include "runtime/task/channel.h"

/* srun is the user's to interrupt. On a node, Slurm drains what takes too long to end. */
#define CLIENT_PATIENCE (600 * SECOND)
#define NODE_PATIENCE (20 * SECOND)
#define CHECK_PATIENCE (20 * SECOND)
#define MAX_LINES 3
#define TEXT_SIZE (MAX_LINES * PATH_MAX)

/* False if the writer had not closed it by the deadline. */
static bool read_all(int descriptor, char *text, int64_t deadline)
{
    size_t used = 0;
    ssize_t length = 1;
    while (length > 0 && used < TEXT_SIZE - 1 && wait_readable(descriptor, deadline))
        if ((length = read(descriptor, text + used, TEXT_SIZE - 1 - used)) > 0)
            used += (size_t)length;
    text[used] = '\0';
    return length <= 0;
}

/* Gives what the command wrote on standard error. */
static bool run(const char *const *argv, const struct identity *user, int64_t patience, char *text, struct error *error)
{
    int messages[2];
    *text = '\0';
    if (pipe2(messages, O_CLOEXEC) != 0)
        return fail(error, "%m");
    pid_t helper =
        spawn_start(&(struct spawn){.argv = argv, .descriptors = {-1, -1, messages[1], -1}, .user = user}, error);
    close(messages[1]);
    bool ended = helper > 0 && (read_all(messages[0], text, clock_now() + patience) || fail(error, "it took too long"));
    if (helper > 0)
        spawn_reap(helper, ended ? clock_now() + SECOND : 0);
    close(messages[0]);
    return ended;
}

static void show(char *text, void (*log)(const char *format, ...))
{
    char printable[PATH_MAX], *line;
    for (int count = 0; count < MAX_LINES && (line = strsep(&text, "\n")) && *line; count++)
        log("%s", text_printable(printable, sizeof printable, line));
}

void helper_finish(const struct job *job, const struct identity *user, bool is_quiet)
{
    char id[24], text[TEXT_SIZE];
    snprintf(id, sizeof id, "%" PRId64, job->id);
    const char *const argv[] = {"psprofile", "finish", is_quiet ? "--quiet" : "--", id, job->output, NULL};
    struct error error = {"it crashed or was killed"};
    bool ended = run(argv, user, user ? NODE_PATIENCE : CLIENT_PATIENCE, text, &error) && (*text || is_quiet);
    show(text, slurm_spank_log);
    if (!ended)
        slurm_error("psprofile: the merge did not end: %s; `psprofile finish %s` tries again", error.text, id);
}

bool helper_check(const struct options *options)
{
    char names[MAX_SAMPLED * EVENT_NAME_SIZE + 1] = "", metrics[PATH_MAX], text[TEXT_SIZE];
    for (int i = 0; i < options->events.count; i++)
        text_append(names, sizeof names, "%s%s", i ? "," : "", options->events.events[i].name);
    job_user_metrics(metrics, getenv("XDG_CONFIG_HOME"), getenv("HOME"));
    const char *const argv[] = {"psprofile", "events",       "--check", "--metrics", metrics,
                                "--count",   options->count, "--",      names,       NULL};
    struct error ignored;
    /* Anything else on its standard error is a library's or the loader's, and no fault of the user's. */
    if (!run(argv, NULL, CHECK_PATIENCE, text, &ignored) || strncmp(text, "psprofile: ", 11) != 0)
        return true;
    show(text, slurm_error);
    return false;
}
