#include "runtime/task/task.h"

#include <errno.h>
#include <stdio.h>

#include "common/basics.h"
#include "runtime/events/perf.h"

static bool open_events(int channel, const struct open_request *request)
{
    struct message reply = {.type = MESSAGE_OPENED};
    struct descriptors events = {0};
    for (int i = 0; i < MIN(request->count, OPEN_BATCH); i++) {
        int event = perf_open(&request->attr, request->cpus[i]);
        if (event < 0) {
            reply.open_errno = errno;
            descriptors_close(&events);
            break;
        }
        events.list[events.count++] = event;
    }
    bool sent = channel_send(channel, &reply, &events);
    descriptors_close(&events);
    return sent;
}

void task_attach(const struct channel_address *collector, int32_t rank, const char *node)
{
    int64_t deadline = clock_now() + TASK_PATIENCE_SECONDS * SECOND;
    struct message message = {.type = MESSAGE_HELLO, .hello.rank = rank};
    snprintf(message.hello.node, sizeof message.hello.node, "%s", node);
    sched_getaffinity(0, sizeof message.hello.binding, message.hello.binding.parts);

    int channel = channel_connect(collector);
    if (channel < 0)
        return;
    /* Samples taken before the collector has joined an event to its ring vanish, so the task waits for DONE. */
    bool going = channel_send(channel, &message, NULL);
    while (going && clock_now() < deadline)
        going = channel_receive(channel, &message, NULL, deadline) && message.type == MESSAGE_OPEN &&
                open_events(channel, &message.open);
    close(channel);
}
