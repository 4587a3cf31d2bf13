#include "runtime/collector/procfs.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/basics.h"

static char *after_fields(char *text, int count)
{
    while (count--) {
        text += strcspn(text, " ");
        text += strspn(text, " ");
    }
    return text;
}

/* start-end permissions offset device inode path */
static void add_mapping(char *line, pid_t pid, struct modules *modules, struct space *space)
{
    line[strcspn(line, "\n")] = '\0';
    const char *permissions = after_fields(line, 1);
    if (permissions[strcspn(permissions, "x ")] != 'x')
        return;
    char *dash;
    struct mapping mapping = {
        .start = strtoull(line, &dash, 16), .offset = strtoull(after_fields(line, 2), NULL, 16), .row = NO_ROW};
    mapping.end = strtoull(dash + 1, NULL, 16);
    struct mapped_file file = {.path = after_fields(line, 5), .inode = strtoull(after_fields(line, 4), NULL, 10)};
    /* What the kernel's records gave is better: they came with a build ID, while the file was still there. */
    const struct mapping *known = space_find(space, mapping.start);
    if (known && known->end >= mapping.end && known->start - known->offset == mapping.start - mapping.offset &&
        modules_has_path(modules, known->module, file.path))
        return;
    mapping.module = modules_note(modules, pid, &file);
    if (mapping.module != NO_ROW)
        space_map(space, &mapping);
}

void procfs_read_mappings(pid_t pid, struct modules *modules, struct space *space)
{
    char path[32], *line = NULL;
    snprintf(path, sizeof path, "/proc/%d/maps", pid);
    FILE *maps = fopen(path, "re");
    if (!maps)
        return;
    for (size_t size = 0; getline(&line, &size, maps) > 0;)
        add_mapping(line, pid, modules, space);
    free(line);
    fclose(maps);
}

/* Without the newline that ends it. */
static bool read_line(const char *path, char *text, size_t size)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    ssize_t length = read(descriptor, text, size);
    close(descriptor);
    if (length > 0)
        text[length - 1] = '\0';
    return length > 0;
}

void procfs_read_name(pid_t pid, pid_t tid, char name[THREAD_NAME_SIZE])
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task/%d/comm", pid, tid);
    read_line(path, name, THREAD_NAME_SIZE);
}

bool procfs_read_times(pid_t pid, int64_t *user_ns, int64_t *system_ns)
{
    char path[32], text[1024];
    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    /* Field 2 is the name, which may hold anything. Fields 14 to 17 are utime, stime, cutime and cstime. */
    char *field = read_line(path, text, sizeof text) ? strrchr(text, ')') : NULL;
    if (!field)
        return false;
    field = after_fields(field, 12);
    int64_t ticks[4], tick = SECOND / sysconf(_SC_CLK_TCK);
    for (size_t i = 0; i < LENGTH(ticks); i++)
        ticks[i] = strtoll(field, &field, 10);
    *user_ns = (ticks[0] + ticks[2]) * tick;
    *system_ns = (ticks[1] + ticks[3]) * tick;
    return true;
}

bool process_exists(pid_t pid)
{
    return kill(pid, 0) == 0 || errno != ESRCH;
}
