/* Time, memory and I/O of every task, process and thread: polled while they live, and exact for a task once it ends. */
#pragma once

#include "runtime/collector/tasks.h"

/* Memory is read this often, so a peak is seen unless its process ends sooner than this after it. */
#define METER_INTERVAL (100 * MILLISECOND)

struct meter;

/* NULL when out of memory. */
struct meter *meter_create(struct tasks *tasks, struct sampler *sampler);
void meter_destroy(struct meter *meter);

/* To be called every METER_INTERVAL. Threads are read less often as the job ages: returns whether they were. */
bool meter_poll(struct meter *meter);

/* Reads all that lives, now. */
void meter_poll_all(struct meter *meter);

/* Brings the profile's tasks and timeline up to the last poll. A launcher's row includes its nested ranks. */
void meter_write_rows(struct meter *meter);

int64_t meter_node_peak_bytes(const struct meter *meter);
