/*
 * Local sockets for the protocol. Their names are abstract, so they need no shared /tmp and leave nothing behind; any
 * user can reach such a name, so both ends check who the peer is. No call waits past its deadline, raises SIGPIPE or
 * leaves a descriptor open across exec. A failure sets errno.
 */
#pragma once

#include <sys/socket.h>
#include <sys/types.h>
#include <sys/un.h>

#include "runtime/task/protocol.h"

struct channel_address {
    struct sockaddr_un name;
    socklen_t length;
    uid_t user; /* who listens, unless root does */
};

/* An address of the effective user's. For a NULL name, channel_listen has the kernel pick one. */
void channel_name(struct channel_address *address, const char *name);

/* Returns the socket, or -1: with EADDRINUSE if the name is taken. */
int channel_listen(struct channel_address *address);

/* The next connection from this user or root, and the peer's process; -1 when none waits. */
int channel_accept(int listener, pid_t *peer);

/* Returns the socket, or -1: with ECONNREFUSED if the listener is gone. */
int channel_connect(const struct channel_address *address);

/* The descriptors may be NULL, and stay the caller's. */
bool channel_send(int channel, const struct message *message, const struct descriptors *descriptors);

/*
 * Fails with ETIMEDOUT at the deadline (0 does not wait), and ECONNRESET if the peer is gone. The caller owns the
 * descriptors received; with NULL, none is accepted.
 */
bool channel_receive(int channel, struct message *message, struct descriptors *descriptors, int64_t deadline);

/* Waits until any descriptor can be read. */
bool wait_readable(int descriptor, int64_t deadline);

void descriptors_close(struct descriptors *descriptors);
