#include "spank/finish.h"

#include <fcntl.h>
#include <inttypes.h>
#include <slurm/spank.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/basics.h"
#include "common/text.h"
#include "runtime/task/channel.h"

/* srun is the user's to interrupt. On a node, Slurm drains what takes too long to end. */
#define CLIENT_PATIENCE (600 * SECOND)
#define NODE_PATIENCE (20 * SECOND)
#define MAX_LINES 3

/* False if the writer had not closed it by the deadline. */
static bool read_all(int descriptor, char *text, size_t size, int64_t deadline)
{
    size_t used = 0;
    ssize_t length = 1;
    while (length > 0 && used < size - 1 && wait_readable(descriptor, deadline))
        if ((length = read(descriptor, text + used, size - 1 - used)) > 0)
            used += (size_t)length;
    text[used] = '\0';
    return length <= 0;
}

static void show(char *text)
{
    char printable[PATH_MAX], *line;
    for (int count = 0; count < MAX_LINES && (line = strsep(&text, "\n")) && *line; count++)
        slurm_spank_log("%s", text_printable(printable, sizeof printable, line));
}

void finish_job(const struct job *job, const struct identity *user)
{
    char id[24], text[MAX_LINES * PATH_MAX];
    int messages[2];
    if (pipe2(messages, O_CLOEXEC) != 0) {
        slurm_error("psprofile: cannot start the merge: %m");
        return;
    }
    snprintf(id, sizeof id, "%" PRId64, job->id);
    struct error error;
    pid_t merger =
        spawn_start(&(struct spawn){.argv = (const char *const[]){"psprofile", "finish", id, job->output, NULL},
                                    .descriptors = {-1, -1, messages[1], -1},
                                    .user = user},
                    &error);
    close(messages[1]);
    if (merger < 0) {
        slurm_error("psprofile: the shards were not merged: %s", error.text);
    } else {
        bool ended = read_all(messages[0], text, sizeof text, clock_now() + (user ? NODE_PATIENCE : CLIENT_PATIENCE));
        spawn_reap(merger, ended ? clock_now() + SECOND : 0);
        show(text);
        if (!ended || !*text)
            slurm_error("psprofile: the merge did not end; `psprofile merge` takes the job's .shards folder");
    }
    close(messages[0]);
}
