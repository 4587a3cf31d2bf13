#include "runtime/usage/rank_marks.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/text.h"
#include "runtime/usage/procfs.h"

enum {
    HYDRA = 1,
    PMIX = RANK_MARKS - 1
};

/* A change in a variable makes the process the rank that the variable at `rank_from` holds. */
static const struct {
    const char *prefix;
    int rank_from;
} variables[RANK_MARKS] = {
    {"OMPI_COMM_WORLD_RANK=", 0},  [HYDRA] = {"PMI_RANK=", HYDRA},
    {"MPI_LOCALRANKID=", HYDRA},   {"MV2_COMM_WORLD_RANK=", 3},
    {"PALS_RANKID=", 4},           {"FLUX_TASK_RANK=", 5},
    [PMIX] = {"PMIX_RANK=", PMIX},
};

bool rank_marks_read(pid_t pid, struct rank_marks *marks)
{
    char path[32], name[THREAD_NAME_SIZE] = "", *entry = NULL;
    size_t size = 0;
    snprintf(path, sizeof path, "/proc/%d/environ", pid);
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    procfs_read_name(pid, pid, name);
    *marks = (struct rank_marks){.is_pmix_launcher = strncmp(name, "prte", 4) == 0};
    memset(marks->values, -1, sizeof marks->values);
    while (getdelim(&entry, &size, '\0', file) > 0) {
        marks->is_known = true;
        for (int i = 0; i < RANK_MARKS; i++) {
            int64_t value;
            size_t length = strlen(variables[i].prefix);
            if (strncmp(entry, variables[i].prefix, length) == 0 &&
                text_to_number(entry + length, 0, INT32_MAX - 1, &value))
                marks->values[i] = (int32_t)value;
        }
    }
    free(entry);
    fclose(file);
    return marks->is_known;
}

int32_t rank_marks_compare(const struct rank_marks *before, const struct rank_marks *now)
{
    /* An MPI program that runs alone sets PMIX_RANK for itself, and its children must not pass for ranks. */
    for (int i = 0; before->is_known && i < RANK_MARKS; i++)
        if (now->values[i] >= 0 &&
            (i == PMIX ? before->is_pmix_launcher && !now->is_pmix_launcher : now->values[i] != before->values[i]))
            return now->values[variables[i].rank_from];
    return -1;
}
