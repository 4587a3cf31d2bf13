/* "outermost;...;leaf SAMPLES" on a line for each stack, as flamegraph.pl and speedscope read. */
#include <inttypes.h>
#include <string.h>

#include "cli/exporters/exporters.h"
#include "common/text.h"

static void write_name(FILE *to, const char *name)
{
    char printable[PROFILE_TEXT_SIZE];
    text_printable(printable, sizeof printable, name);
    /* The format has no escape for its separator. */
    for (char *at = printable; (at = strchr(at, ';'));)
        *at = ',';
    fputs(printable, to);
}

bool export_folded(FILE *to, const struct call_tree *tree, struct error *error)
{
    struct table path;
    table_init(&path, sizeof(text_id), 0);
    for_each_row (const struct call, leaf, &tree->calls) {
        for (const struct call *call = leaf; leaf->samples && call;
             call = call->caller == NO_ROW ? NULL : table_row(&tree->calls, call->caller))
            table_append(&path, &call->function);
        while (path.count) {
            write_name(to, profile_text(tree->profile, *(text_id *)table_row(&path, --path.count)));
            if (path.count)
                fputc(';', to);
            else
                fprintf(to, " %" PRId64 "\n", leaf->samples);
        }
    }
    bool failed = path.failed;
    table_clear(&path);
    return !failed || fail_memory(error);
}
