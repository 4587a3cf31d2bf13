#include "runtime/task/channel.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/basics.h"

#define SOCKET_FLAGS (SOCK_CLOEXEC | SOCK_NONBLOCK)

union descriptor_space {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(OPEN_BATCH * sizeof(int))];
};

static int give_up(int descriptor, int cause)
{
    close(descriptor);
    errno = cause;
    return -1;
}

static struct ucred peer_of(int channel)
{
    struct ucred peer = {.uid = (uid_t)-1};
    getsockopt(channel, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer});
    return peer;
}

void channel_name(struct channel_address *address, const char *name)
{
    /* Binding the family alone asks for an unused abstract name. */
    *address = (struct channel_address){.name.sun_family = AF_UNIX, .length = sizeof(sa_family_t), .user = geteuid()};
    if (name)
        address->length +=
            1 + (socklen_t)snprintf(address->name.sun_path + 1, sizeof address->name.sun_path - 1, "%s", name);
}

int channel_listen(struct channel_address *address)
{
    struct sockaddr *name = (struct sockaddr *)&address->name;
    socklen_t length = sizeof address->name;
    int listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCKET_FLAGS, 0);
    if (listener < 0)
        return -1;
    if (bind(listener, name, address->length) != 0 || getsockname(listener, name, &length) != 0 ||
        listen(listener, SOMAXCONN) != 0)
        return give_up(listener, errno);
    address->length = length;
    return listener;
}

int channel_accept(int listener, pid_t *peer)
{
    int channel = accept4(listener, NULL, NULL, SOCKET_FLAGS);
    if (channel < 0)
        return -1;
    struct ucred credentials = peer_of(channel);
    if (credentials.uid != geteuid() && credentials.uid != 0)
        return give_up(channel, EACCES);
    *peer = credentials.pid;
    return channel;
}

int channel_connect(const struct channel_address *address)
{
    int channel = socket(AF_UNIX, SOCK_SEQPACKET | SOCKET_FLAGS, 0);
    if (channel < 0)
        return -1;
    if (connect(channel, (const struct sockaddr *)&address->name, address->length) != 0)
        return give_up(channel, errno);
    /* Someone else took the name after the listener ended. */
    uid_t listener = peer_of(channel).uid;
    if (listener != address->user && listener != 0)
        return give_up(channel, ECONNREFUSED);
    return channel;
}

bool channel_send(int channel, const struct message *message, const struct descriptors *descriptors)
{
    union descriptor_space space = {0};
    struct msghdr packet = {.msg_iov = &(struct iovec){(void *)message, sizeof *message}, .msg_iovlen = 1};
    if (descriptors && descriptors->count) {
        size_t size = (size_t)descriptors->count * sizeof(int);
        space.header = (struct cmsghdr){.cmsg_len = CMSG_LEN(size), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
        memcpy(CMSG_DATA(&space.header), descriptors->list, size);
        packet.msg_control = &space;
        packet.msg_controllen = CMSG_SPACE(size);
    }
    return sendmsg(channel, &packet, MSG_NOSIGNAL) == sizeof *message;
}

bool wait_readable(int descriptor, int64_t deadline)
{
    int ready;
    do {
        int64_t left = MAX(deadline - clock_now(), 0);
        ready = poll(&(struct pollfd){descriptor, POLLIN, 0}, 1, (int)((left + MILLISECOND - 1) / MILLISECOND));
    } while (ready < 0 && errno == EINTR);
    if (ready == 0)
        errno = ETIMEDOUT;
    return ready > 0;
}

bool channel_receive(int channel, struct message *message, struct descriptors *descriptors, int64_t deadline)
{
    union descriptor_space space = {0};
    struct msghdr packet = {.msg_iov = &(struct iovec){message, sizeof *message}, .msg_iovlen = 1};
    if (descriptors) {
        descriptors->count = 0;
        packet.msg_control = &space;
        packet.msg_controllen = sizeof space;
    }
    if (!wait_readable(channel, deadline))
        return false;
    ssize_t size = recvmsg(channel, &packet, MSG_CMSG_CLOEXEC);
    if (descriptors && size >= 0 && space.header.cmsg_level == SOL_SOCKET && space.header.cmsg_type == SCM_RIGHTS) {
        descriptors->count = (int)((space.header.cmsg_len - CMSG_LEN(0)) / sizeof(int));
        memcpy(descriptors->list, CMSG_DATA(&space.header), (size_t)descriptors->count * sizeof(int));
    }
    if (size == sizeof *message && !(packet.msg_flags & MSG_TRUNC))
        return true;
    if (descriptors)
        descriptors_close(descriptors);
    errno = ECONNRESET;
    return false;
}

void descriptors_close(struct descriptors *descriptors)
{
    while (descriptors->count)
        close(descriptors->list[--descriptors->count]);
}
