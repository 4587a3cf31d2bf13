/* Time and memory that the job asked for too little or too much of. */
#include <math.h>

#include "cli/advice/rules.h"
#include "hdf5schema/summary.h"

#define MEBIBYTE (1024.0 * 1024)
/* Such a finding costs a place in the queue, and no core time. */
#define QUEUEING 0.01

bool rule_time_limit(struct look *look)
{
    double limit = (double)look->job->time_limit_ns / SECOND, elapsed = (double)look->job->elapsed_ns / SECOND;
    if (summary_has_ending(look->profile, "TIMEOUT")) {
        SAY(title, "The job ran out of time.");
        SAY(evidence[0], "Slurm stopped it after %.20s.", words_seconds(elapsed).text);
        SAY(remedy, "a longer --time, or restart files and --signal=B:USR1@300 to write one before the end");
        SAY(view, "--by time");
        look->finding->share_lost = 1;
        return true;
    }
    if (limit <= 0 || limit < 3600 * look_threshold(look, "limit_hours") ||
        elapsed >= limit * look_threshold(look, "used_percent") ||
        !summary_has_ending(look->profile, ENDING_COMPLETED) || look_at(look, "is_whole_job") <= 0)
        return false;
    SAY(title, "The job used %.20s of a limit of %.20s.", words_seconds(elapsed).text, words_seconds(limit).text);
    SAY(remedy, "--time=%.0f, which lets Slurm start it sooner, in a gap", MAX(ceil(2 * elapsed / 60), 10));
    look->finding->share_lost = QUEUEING;
    return true;
}

static void say_peak(struct look *look)
{
    if (look_at(look, "memory_held_bytes") > 0)
        SAY(evidence[0], "The most that was seen is %.20s on %.60s, of the %.20s that the job held there.",
            words_bytes(look_at(look, "memory_peak_bytes")).text, look_about(look, "memory_peak_bytes"),
            words_bytes(look_at(look, "memory_held_bytes")).text);
}

bool rule_memory_tight(struct look *look)
{
    double peak = look_at(look, "memory_peak_bytes"), held = look_at(look, "memory_held_bytes");
    bool was_killed = look->job->oom_kills || summary_has_ending(look->profile, ENDING_OUT_OF_MEMORY);
    if (!was_killed && (held <= 0 || peak < held * look_threshold(look, "peak_percent")))
        return false;
    SAY(title, "The job %s out of memory.", was_killed ? "ran" : "nearly ran");
    say_peak(look);
    if (held > 0)
        SAY(remedy, "--mem=%.0fM, or more nodes; memory that only ever rises is a leak",
            ceil(MAX(peak, held) * (was_killed ? 2 : 1.25) / MEBIBYTE));
    SAY(view, "--by time");
    look->finding->share_lost = was_killed ? 1 : 10 * QUEUEING;
    return true;
}

bool rule_memory_excess(struct look *look)
{
    double peak = look_at(look, "memory_peak_bytes"), held = look_at(look, "memory_held_bytes");
    /* One that ended early may not have reached its peak. */
    if (peak >= held * look_threshold(look, "peak_percent") ||
        held - peak < 1024 * MEBIBYTE * look_threshold(look, "unused_gib") ||
        !summary_has_ending(look->profile, ENDING_COMPLETED) || look_at(look, "is_whole_job") <= 0)
        return false;
    SAY(title, "The job used %.10s of the memory that it asked for.", words_percent(peak, held).text);
    say_peak(look);
    SAY(remedy, "--mem=%.0fG, which leaves the rest of the node to others and may start the job sooner",
        ceil(1.5 * peak / MEBIBYTE / 1024));
    SAY(view, "--by node");
    look->finding->share_lost = 2 * QUEUEING;
    return true;
}
