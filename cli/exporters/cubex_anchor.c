#include "cli/exporters/cubex_anchor.h"

#include <stdlib.h>

#include "common/basics.h"

static int compare_threads(const void *a, const void *b, void *unused)
{
    (void)unused;
    const struct exported_thread *left = a, *right = b;
    return left->place.node != right->place.node ? COMPARE(left->place.node, right->place.node)
                                                 : COMPARE(left->shares.begin, right->shares.begin);
}

/* A call's `next` is first the number of calls under it, and then the number that its next callee gets. */
static void number_calls(struct cube *cube, row_id *next)
{
    const struct call_tree *tree = cube->tree;
    for (row_id id = tree->calls.count - 1; id >= 0; id--)
        if (call_at(tree, id)->caller != NO_ROW)
            next[call_at(tree, id)->caller] += next[id] + 1;
    row_id next_root = 1;
    for (row_id id = 0; id < tree->calls.count; id++) {
        row_id *number = call_at(tree, id)->caller == NO_ROW ? &next_root : &next[call_at(tree, id)->caller];
        cube->cnodes[id] = *number;
        cube->calls[*number] = id;
        *number += next[id] + 1;
        next[id] = cube->cnodes[id] + 1;
    }
}

bool cube_arrange(struct cube *cube, const struct call_tree *tree)
{
    size_t count = (size_t)tree->calls.count + 1;
    *cube =
        (struct cube){.tree = tree, .cnodes = calloc(count, sizeof(row_id)), .calls = calloc(count, sizeof(row_id))};
    row_id *next = calloc(count, sizeof *next);
    bool has_room = threads_list(&cube->threads, tree) && cube->cnodes && cube->calls && next;
    if (has_room)
        number_calls(cube, next);
    table_sort(&cube->threads, compare_threads, NULL);
    free(next);
    return has_room;
}

void cube_clear(struct cube *cube)
{
    table_clear(&cube->threads);
    free(cube->cnodes);
    free(cube->calls);
}

static void write_metric(FILE *to, enum cube_metric id, const char *name, const char *identifier, const char *unit,
                         const char *description)
{
    fprintf(to, "<metric id=\"%d\" type=\"EXCLUSIVE\">", id);
    xml_write_element(to, "disp_name", name);
    fprintf(to, "<uniq_name>%s</uniq_name><dtype>%s</dtype><uom>%s</uom><url></url><descr>%s</descr></metric>\n",
            identifier, id == CUBE_SAMPLES ? "UINT64" : "DOUBLE", unit, description);
}

static void write_region(FILE *to, const struct call_tree *tree, row_id id, const char *name,
                         const struct called_function *function)
{
    bool has_lines = function->file != NO_TEXT;
    fprintf(to, "<region id=\"%d\" mod=\"", id);
    xml_write_text(to, printable(tree, has_lines ? function->file : function->module).text);
    fprintf(to, "\" begin=\"%d\" end=\"%d\">", has_lines ? function->first_line : -1,
            has_lines ? function->last_line : -1);
    xml_write_element(to, "name", name);
    xml_write_element(to, "mangled_name", name);
    fprintf(to, "<paradigm>sampling</paradigm><role>%s</role><url></url>",
            function->module != NO_TEXT ? "function" : "artificial");
    xml_write_element(to, "descr", printable(tree, function->module).text);
    fputs("</region>\n", to);
}

static void write_program(FILE *to, const struct cube *cube)
{
    const struct call_tree *tree = cube->tree;
    write_region(to, tree, 0, job_title(tree).text, &(struct called_function){0});
    for (row_id id = 0; id < tree->functions.count; id++)
        write_region(to, tree, id + 1, printable(tree, called_function_at(tree, id)->name).text,
                     called_function_at(tree, id));
    fputs("<cnode id=\"0\" calleeId=\"0\">\n", to);
    for (row_id cnode = 1; cnode <= tree->calls.count; cnode++) {
        fprintf(to, "<cnode id=\"%d\" calleeId=\"%d\">\n", cnode, call_at(tree, cube->calls[cnode])->called + 1);
        row_id next_caller = cnode < tree->calls.count ? call_at(tree, cube->calls[cnode + 1])->caller : NO_ROW;
        for (row_id open = cube->calls[cnode]; open != next_caller; open = call_at(tree, open)->caller)
            fputs("</cnode>\n", to);
    }
    fputs("</cnode>\n", to);
}

static void open_rank(FILE *to, row_id id, const struct exported_thread *thread)
{
    fprintf(to, "<locationgroup Id=\"%d\">", id);
    if (thread->place.rank == LAUNCHER_RANK)
        fputs("<name>launcher</name>", to);
    else
        fprintf(to, "<name>rank %d</name>", thread->rank);
    fprintf(to, "<rank>%d</rank><type>process</type>\n", thread->rank);
}

static void write_system(FILE *to, const struct cube *cube)
{
    const struct exported_thread *threads = (const struct exported_thread *)cube->threads.rows;
    fputs("<systemtreenode Id=\"0\"><name>job</name><class>machine</class>\n", to);
    for (row_id id = 0, nodes = 0, ranks = 0; id < cube->threads.count;) {
        row_id node = threads[id].place.node;
        fprintf(to, "<systemtreenode Id=\"%d\">", ++nodes);
        xml_write_element(to, "name", printable(cube->tree, node_at(cube->tree->profile, node)->name).text);
        fputs("<class>node</class>\n", to);
        while (id < cube->threads.count && threads[id].place.node == node) {
            row_id first = id;
            open_rank(to, ranks++, &threads[first]);
            for (;
                 id < cube->threads.count && threads[id].place.node == node && threads[id].rank == threads[first].rank;
                 id++) {
                fprintf(to, "<location Id=\"%d\">", id);
                xml_write_element(to, "name", thread_title(cube->tree, &threads[id]).text);
                fprintf(to, "<rank>%d</rank><type>thread</type></location>\n", id - first);
            }
            fputs("</locationgroup>\n", to);
        }
        fputs("</systemtreenode>\n", to);
    }
    fputs("</systemtreenode>\n<topologies>\n</topologies>\n", to);
}

void cube_write_anchor(FILE *to, const struct cube *cube)
{
    const struct call_tree *tree = cube->tree;
    fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<cube version=\"4.4\">\n"
          "<attr key=\"Creator\" value=\"" PACKAGE_STRING "\"/>\n<doc>\n<mirrors>\n</mirrors>\n</doc>\n<metrics>\n",
          to);
    if (tree->is_time)
        write_metric(to, CUBE_AMOUNT, "CPU time", "time", "sec", "Sampled time, and the rest of the exact total");
    else
        write_metric(to, CUBE_AMOUNT, printable(tree, tree->event).text, event_identifier(tree).text, "occ",
                     "Sampled events, and the rest of the exact count");
    write_metric(to, CUBE_SAMPLES, "Samples", "samples", "occ", "How many samples the figure rests on");
    fputs("</metrics>\n<program>\n", to);
    write_program(to, cube);
    fputs("</program>\n<system>\n", to);
    write_system(to, cube);
    fputs("</system>\n</cube>\n", to);
}
