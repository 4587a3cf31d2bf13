/* "outermost;...;leaf SAMPLES" on a line for each stack, as flamegraph.pl and speedscope read. */
#include <inttypes.h>
#include <string.h>

#include "cli/exporters/exporters.h"
#include "cli/exporters/names.h"

/* The format has no escapes: not for its separator, nor for a last word that would pass for a count. */
static void write_name(FILE *to, struct name name)
{
    for (char *at = name.text; (at = strchr(at, ';'));)
        *at = ',';
    char *space = strrchr(name.text, ' ');
    if (space && !space[1 + strspn(space + 1, "0123456789.")])
        *space = '_';
    fputs(name.text, to);
}

bool export_folded(FILE *to, const struct call_tree *tree, struct error *error)
{
    struct table path;
    table_init(&path, sizeof(row_id), 0);
    for (row_id leaf = 0; leaf < tree->calls.count; leaf++) {
        if (!call_at(tree, leaf)->samples)
            continue;
        call_tree_path(tree, leaf, &path);
        for (row_id depth = path.count - 1; depth >= 0; depth--) {
            write_name(to, printable(tree, call_at(tree, *(row_id *)table_row(&path, depth))->function));
            fputc(depth ? ';' : ' ', to);
        }
        fprintf(to, "%" PRId64 "\n", call_at(tree, leaf)->samples);
    }
    bool failed = path.failed;
    table_clear(&path);
    return !failed || fail_memory(error);
}
