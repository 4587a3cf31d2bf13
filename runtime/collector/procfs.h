/* What /proc says of a process now. Each call gives nothing if the process is gone. */
#pragma once

#include "runtime/collector/record.h"

/* Adds the executable mappings to a space. */
void procfs_read_mappings(pid_t pid, struct modules *modules, struct space *space);

/* Leaves the name alone on failure. */
void procfs_read_name(pid_t pid, pid_t tid, char name[THREAD_NAME_SIZE]);

/* The CPU time of a process and of the children that it has waited for. */
bool procfs_read_times(pid_t pid, int64_t *user_ns, int64_t *system_ns);

bool process_exists(pid_t pid);
