/* Tells from a stack alone whether a thread ran the program, was in an MPI call, or waited in OpenMP's runtime. */
#pragma once

#include "hdf5schema/profile.h"

enum runtime {
    OWN_CODE,
    IN_MPI,
    IN_OPENMP,
    RUNTIME_COUNT,
    SAME_AS_CALLER = RUNTIME_COUNT, /* of a frame in the C library */
};

#define OPENMP_NAME "[OpenMP waiting]"
/* For MPI's own threads, and stacks that break off inside it. */
#define OTHER_MPI_NAME "[MPI]"

/* What a frame is, by its file's name alone. */
enum runtime runtime_of_module(const char *path);

/* All that MPI calls is MPI's. OpenMP's runtime calls the program back. */
static inline enum runtime runtime_after(enum runtime caller, enum runtime frame)
{
    return caller == IN_MPI || frame == SAME_AS_CALLER ? caller : frame;
}

struct stack_runtime {
    enum runtime runtime;
    text_id call;  /* such as MPI_Allreduce, for any binding; or one of the names above */
    row_id caller; /* the stack from which the program entered the runtime, or NO_ROW */
};

/* Fills a new table with a row for each stack. Functions' names count too, for programs that are linked statically. */
bool runtimes_classify(struct table *stacks, struct profile *profile);
