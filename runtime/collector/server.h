/* The collector's end of runtime/task/protocol.h. It never waits for a peer. */
#pragma once

#include "runtime/collector/tasks.h"

struct server;

/* Takes the listener. NULL when out of memory or descriptors. */
struct server *server_create(int listener, struct tasks *tasks);
void server_destroy(struct server *server);

/* Can be read when server_serve has work. */
int server_descriptor(const struct server *server);

/* Answers all that has arrived. */
void server_serve(struct server *server);

/* The connection on which the launcher has asked for the end, or -1. It stays the server's. */
int server_finish_channel(const struct server *server);

/* Whether any launcher that has joined is still there. */
bool server_has_members(const struct server *server);

/* Answers what is left, and frees the address for another collector. */
void server_close(struct server *server);
