#include "runtime/launch/collection.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/basics.h"
#include "common/text.h"
#include "runtime/task/task.h"

/* With the wait before it, well inside Slurm's usual UnkillableStepTimeout of 60 s. */
#define WRITE_PATIENCE_SECONDS 30

bool collection_start(struct collection *collection, const struct job *job, const struct identity *user,
                      struct error *error)
{
    int description = memfd_create("psprofile-job", MFD_CLOEXEC);
    int listener = description >= 0 ? channel_listen(&collection->address) : -1;
    pid_t collector = -1;
    if (listener < 0 || pwrite(description, job, sizeof *job, 0) != sizeof *job)
        error_set(error, "cannot start the collector: %m");
    else
        collector = spawn_start(&(struct spawn){.argv = (const char *const[]){"psprofile-collector", NULL},
                                                .descriptors = {description, -1, -1, [JOB_LISTENER] = listener},
                                                .user = user},
                                error);
    if (description >= 0)
        close(description);
    if (listener >= 0)
        close(listener);
    collection->collector = MAX(collector, 0);
    return collector > 0;
}

void collection_task_exited(const struct collection *collection, const struct task_exit *exited)
{
    int channel = channel_connect(&collection->address);
    if (channel < 0)
        return;
    channel_send(channel, &(struct message){.type = MESSAGE_EXITED, .exited = *exited}, NULL);
    close(channel);
}

static bool ask_to_finish(int channel, struct error *problem)
{
    struct message reply;
    bool answered = channel >= 0 && channel_send(channel, &(struct message){.type = MESSAGE_FINISH}, NULL) &&
                    channel_receive(channel, &reply, NULL, clock_now() + TASK_PATIENCE_SECONDS * SECOND);
    if (!answered)
        return fail(problem, "not profiled after the last checkpoint, if any: the collector %s",
                    errno == ETIMEDOUT ? "stopped answering" : "ended early");
    if (!channel_receive(channel, &reply, NULL, clock_now() + WRITE_PATIENCE_SECONDS * SECOND))
        return fail(problem, "not profiled after the last checkpoint, if any: the collector %s",
                    errno == ETIMEDOUT ? "took too long to write" : "ended while writing");
    /* The collector is the user's process, and the caller may be root with a log. */
    reply.problem.text[sizeof reply.problem.text - 1] = '\0';
    text_printable(problem->text, sizeof problem->text, reply.problem.text);
    return true;
}

bool collection_finish(struct collection *collection, struct error *problem)
{
    int channel = channel_connect(&collection->address);
    bool finished = ask_to_finish(channel, problem);
    if (channel >= 0)
        close(channel);
    spawn_reap(collection->collector, finished ? clock_now() + SECOND : 0);
    collection->collector = 0;
    return finished && !*problem->text;
}

void collection_abandon(struct collection *collection)
{
    if (collection->collector)
        spawn_reap(collection->collector, 0);
    collection->collector = 0;
}
