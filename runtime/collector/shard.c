#include "runtime/collector/shard.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/basics.h"
#include "common/text.h"
#include "hdf5schema/archive.h"
#include "runtime/options/output.h"
#include "runtime/symbols/symbols.h"
#include "runtime/usage/roll_up.h"

struct outcome {
    bool written;
    struct error error;
};

struct shard_writer {
    const struct job *job;
    struct sampler *sampler;
    struct tasks *tasks;
    struct meter *meter;
    int64_t start_ns;
    int64_t cpu_ns; /* of the collector and its earlier checkpoints */
    int32_t checkpoint;
    pid_t process;           /* 0 while none is writing */
    struct outcome *outcome; /* shared with that process */
};

static void enter_job(struct profile *profile, const struct job *job)
{
    table_append(&profile->job, &(struct job_row){.job = job->id,
                                                  .job_name = profile_intern(profile, job->name),
                                                  .cluster = profile_intern(profile, job->cluster),
                                                  .user = profile_intern(profile, job->user),
                                                  .account = profile_intern(profile, job->account),
                                                  .partition = profile_intern(profile, job->partition),
                                                  .allocation = profile_intern(profile, job->allocation)});
    table_append(&profile->steps, &(struct step_row){.job = job->id,
                                                     .name = profile_intern(profile, job->step),
                                                     .attempt = job->attempt,
                                                     .launch = job->launch,
                                                     .command = profile_intern(profile, job->command),
                                                     .tasks = job->step_tasks,
                                                     .nodes = job->step_nodes});
}

struct shard_writer *shard_writer_create(const struct job *job, struct sampler *sampler, struct tasks *tasks,
                                         struct meter *meter)
{
    struct shard_writer *writer = malloc(sizeof *writer);
    if (!writer)
        return NULL;
    void *shared = mmap(NULL, sizeof(struct outcome), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED) {
        free(writer);
        return NULL;
    }
    *writer = (struct shard_writer){.job = job,
                                    .sampler = sampler,
                                    .tasks = tasks,
                                    .meter = meter,
                                    .start_ns = clock_read(CLOCK_REALTIME),
                                    .outcome = shared};
    enter_job(sampler->profile, job);
    return writer;
}

void shard_writer_destroy(struct shard_writer *writer)
{
    if (writer)
        munmap(writer->outcome, sizeof *writer->outcome);
    free(writer);
}

static int64_t cpu_used(int who)
{
    struct rusage usage = {0};
    getrusage(who, &usage);
    return timeval_nanoseconds(usage.ru_utime) + timeval_nanoseconds(usage.ru_stime);
}

static void bring_up_to_date(struct shard_writer *writer, bool final)
{
    struct profile *profile = writer->sampler->profile;
    const struct bundles *bundles = &writer->tasks->bundles;
    sampler_drain(writer->sampler);
    bundles_read(bundles);
    meter_write_rows(writer->meter, ++writer->checkpoint);
    tasks_topology(writer->tasks);
    writer->cpu_ns = cpu_used(RUSAGE_SELF) + cpu_used(RUSAGE_CHILDREN);

    struct error problem;
    tasks_describe_problems(writer->tasks, &problem);
    table_clear(&profile->shards);
    table_append(&profile->shards, &(struct shard_row){.step = SHARD_STEP,
                                                       .node = SHARD_NODE,
                                                       .checkpoint = writer->checkpoint,
                                                       .final = final,
                                                       .start_ns = writer->start_ns,
                                                       .end_ns = clock_read(CLOCK_REALTIME),
                                                       .peak_memory_bytes = meter_node_peak_bytes(writer->meter),
                                                       .stack_copy_bytes = (int32_t)bundles->rings.stack_bytes,
                                                       .descriptors = bundles->openings.count,
                                                       .lost_records = writer->sampler->lost_records,
                                                       .problem = profile_intern(profile, problem.text)});
}

static void describe_node(const struct shard_writer *writer, struct shard_row *shard)
{
    struct profile *profile = writer->sampler->profile;
    const struct tasks *tasks = writer->tasks;
    struct utsname system = {0};
    uname(&system);
    struct node_row node = {.name = profile_intern(profile, *tasks->node ? tasks->node : system.nodename),
                            .kind = NO_ROW,
                            .kernel = profile_intern(profile, system.release)};
    if (tasks->topology) {
        struct cpu_mask bound = {0};
        for_each_row (const struct task, task, &tasks->table)
            cpu_mask_join(&bound, &task->binding);
        shard->bound_cores = topology_count_cores(tasks->topology, &bound);
        node.kind = topology_describe(tasks->topology, profile);
        node.memory_bytes = topology_memory_bytes(tasks->topology);
    }
    table_append(&profile->nodes, &node);
}

static bool write_file(const struct shard_writer *writer, struct error *error)
{
    struct profile *profile = writer->sampler->profile;
    const struct job *job = writer->job;
    for_each_row (struct shard_row, shard, &profile->shards)
        shard->collector_cpu_ns = writer->cpu_ns + cpu_used(RUSAGE_SELF);

    struct output_paths paths;
    char path[PATH_MAX + 64];
    if (!output_locate(&paths, job->output, job->id, error))
        return false;
    snprintf(path, sizeof path, "%s/%s.%d.%" PRId64 ".%d.h5", paths.shards, job->step, job->attempt, job->launch,
             job->node_index);
    /* The merge of another step removes the folder whenever it finds it empty. */
    for (int tries = 3; output_make_folders(&paths, error);) {
        if (archive_write(profile, path, ARCHIVE_SHARD, error))
            return true;
        if (errno != ENOENT || --tries == 0)
            break;
    }
    rmdir(paths.shards);
    return false;
}

static int reopen_module(void *modules, row_id module)
{
    return modules_reopen(modules, module);
}

static void write_shard(const struct shard_writer *writer, bool final)
{
    struct profile *profile = writer->sampler->profile;
    struct outcome *outcome = writer->outcome;
    if (!profile_is_whole(profile, &outcome->error))
        return;
    struct module_opener opener = {reopen_module, writer->sampler->modules};
    usage_roll_up(profile, processes_families(writer->sampler->processes));
    describe_node(writer, shard_at(profile, 0));
    outcome->written = symbols_name_functions(profile, opener, &outcome->error) && write_file(writer, &outcome->error);
    /* One node finds lines, so that a thousand do not read the same debug files; and it does so with its shard safe. */
    if (outcome->written && final && writer->job->node_index == 0 && symbols_find_lines(profile, opener))
        write_file(writer, &outcome->error);
}

static void start(struct shard_writer *writer, bool final)
{
    bring_up_to_date(writer, final);
    *writer->outcome = (struct outcome){.error = {"the process that names the functions crashed or was killed"}};
    pid_t collector = getpid(), child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        if (getppid() == collector)
            write_shard(writer, final);
        _exit(0);
    }
    if (child < 0)
        error_set(&writer->outcome->error, "cannot start the process that writes it: %m");
    writer->process = MAX(child, 0);
}

static bool is_idle(struct shard_writer *writer, int wait_flags)
{
    if (writer->process && waitpid(writer->process, NULL, wait_flags) != 0)
        writer->process = 0;
    return !writer->process;
}

bool shard_writer_checkpoint(struct shard_writer *writer)
{
    if (!is_idle(writer, WNOHANG))
        return false;
    start(writer, false);
    return true;
}

bool shard_writer_finish(struct shard_writer *writer, struct error *problem)
{
    /* The launcher bounds these waits. */
    is_idle(writer, 0);
    start(writer, true);
    is_idle(writer, 0);
    if (!writer->outcome->written)
        return fail(problem, "not profiled%s: %s", writer->checkpoint > 1 ? " after the last checkpoint, if any" : "",
                    writer->outcome->error.text);
    tasks_describe_problems(writer->tasks, problem);
    return !*problem->text;
}
