/*
 * A file's BULK tables, read task by task and checked on the way. In order, each chunk is read once and several are
 * inflated side by side; any other task is found by bisection. Memory is a few chunks for each table.
 */
#pragma once

#include "hdf5schema/stored.h"

struct stream;

/* The profile has the file's other tables. The stream keeps the file open. NULL when out of memory. */
struct stream *stream_create(const struct profile *profile, const char *path, hid_t file, hsize_t file_bytes);
void stream_destroy(struct stream *stream);

/* Valid until the next call for that table. Empty after a failure. */
struct table stream_get(struct stream *stream, enum table_id id, row_id task);

/* False, with the reason, if anything that was asked for could not be read. */
bool stream_is_whole(const struct stream *stream, struct error *error);
