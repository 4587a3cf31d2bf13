#include "runtime/usage/accounts.h"

#include <sys/resource.h>

#include "common/basics.h"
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
