#include "runtime/usage/accounts.h"

#include <glob.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "common/basics.h"
#include "common/files.h"
#include "common/text.h"
#include "runtime/usage/procfs.h"

static struct accounts read_accounts(int who)
{
    struct rusage used = {0};
    getrusage(who, &used);
    return (struct accounts){{.user_ns = timeval_nanoseconds(used.ru_utime),
                              .system_ns = timeval_nanoseconds(used.ru_stime),
                              .voluntary_switches = used.ru_nvcsw,
                              .involuntary_switches = used.ru_nivcsw,
                              .minor_faults = used.ru_minflt,
                              .major_faults = used.ru_majflt},
                             (int64_t)used.ru_maxrss * 1024};
}

struct usage accounts_of_self(void)
{
    return read_accounts(RUSAGE_SELF).usage;
}

struct accounts accounts_of_children(struct accounts *before)
{
    struct accounts now = read_accounts(RUSAGE_CHILDREN);
    procfs_read_ended_io(&now.usage);
    struct accounts since = now;
    usage_add(&since.usage, &before->usage, -1);
    /* The kernel keeps only the largest peak of all children, and a child's peak includes its time as a copy of us. */
    if (now.peak_rss_bytes <= MAX(before->peak_rss_bytes, read_accounts(RUSAGE_SELF).peak_rss_bytes))
        since.peak_rss_bytes = 0;
    *before = now;
    return since;
}

int64_t accounts_cpu_time(int who)
{
    struct usage used = read_accounts(who).usage;
    return used.user_ns + used.system_ns;
}

int32_t accounts_oom_kills(void)
{
    char text[8192], pattern[PATH_MAX] = "";
    file_read(text, sizeof text, "/proc/self/cgroup");
    char *first = strstr(text, ":memory:/"), *group = first ? first : strstr(text, "0::/");
    if (!group)
        return 0;
    group = strchr(group, '/');
    group[strcspn(group, "\n")] = '\0';
    char *step = strstr(group, "/step_");
    if (step)
        *strchrnul(step + 1, '/') = '\0';
    /* Version 1 counts a kill only in the victim's own group, and Slurm gives each task one. */
    text_append(pattern, sizeof pattern, "/sys/fs/cgroup%s%s/%s", first ? "/memory" : "", group,
                first ? "{,task_*/}memory.oom_control" : "memory.events");
    glob_t found = {0};
    glob(pattern, GLOB_BRACE | GLOB_NOESCAPE | GLOB_NOSORT, NULL, &found);
    long kills = 0;
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *line = file_read(text, sizeof text, "%s", found.gl_pathv[i]) ? strstr(text, "\noom_kill ") : NULL;
        kills += line ? strtol(line + strlen("\noom_kill "), NULL, 10) : 0;
    }
    globfree(&found);
    return (int32_t)kills;
}
