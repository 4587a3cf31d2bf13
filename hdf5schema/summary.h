/* What the default report shows, computed once when the archive is written. */
#pragma once

#include "hdf5schema/profile.h"

/* The functions kept for each event. */
#define SUMMARY_FUNCTIONS 20

/* The job's state: whether every node of every step wrote its final shard. */
#define STATE_COMPLETE "complete"
#define STATE_PARTIAL "partial"

/* Fills the DERIVED tables, the job's state, and each step's times and final nodes. The profile is sorted. */
bool summary_compute(struct profile *profile, struct error *error);

/* The part of that in count_summary.c: each count and metric across the ranks. */
bool summary_compute_counts(struct profile *profile, struct error *error);

/*
 * The most memory that the job held on each node: steps that ran at the same time count together, each at its peak.
 * The caller frees the result, which has an entry for each row of the nodes. NULL when out of memory.
 */
int64_t *summary_node_peaks(const struct profile *profile);
