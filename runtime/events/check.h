/* Refuses the names that are wrong on every machine. What only some machines lack is left to each node. */
#pragma once

#include "runtime/events/request.h"

/* The error suggests the nearest name, or gives the file and line of a bad definition. */
bool events_check(const struct event_list *sampled, const char *counted, const char *user_metrics, struct error *error);
