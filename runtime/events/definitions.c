#include "runtime/events/definitions.h"

#include <ctype.h>
#include <ini.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "common/files.h"
#include "common/text.h"

#define MAX_FILE_BYTES (1 << 20)
#define MAX_GROUP_NESTING 8

struct reading {
    struct definitions *definitions;
    const char *path;
    FILE *file;
    int line;
    struct error *error; /* the first */
};

static bool complain(struct reading *reading, const char *problem)
{
    if (!*reading->error->text)
        error_set(reading->error, "%s:%d: %s", reading->path, reading->line, problem);
    return false;
}

/* A line may end in CR, LF or both. Quotes and no-break spaces mean nothing here, and become spaces. */
static int next_character(FILE *file)
{
    int first = fgetc(file), second = first == '\r' || first == 0xc2 ? fgetc(file) : EOF;
    bool is_pair = second == (first == '\r' ? '\n' : 0xa0);
    if (!is_pair)
        ungetc(second, file);
    return first == '\r' ? '\n' : is_pair || first == '"' || first == '\'' ? ' ' : first;
}

/* Gives inih no indent, which it would take as more of the value before, and no comment or long line. */
static char *read_line(char *line, int size, void *context)
{
    struct reading *reading = context;
    int length = 0, next = next_character(reading->file);
    if (next == EOF)
        return NULL;
    reading->line++;
    for (bool is_comment = false; next != '\n' && next != EOF; next = next_character(reading->file)) {
        is_comment = is_comment || next == '#' || next == ';';
        if (!is_comment && length < size - 1 && (length || !isspace(next)))
            line[length++] = (char)(next ? next : '?');
    }
    if (length == size - 1) {
        struct error problem;
        error_set(&problem, "the line is longer than %d characters; a long group can name other groups", size - 2);
        complain(reading, problem.text);
        length = 0;
    }
    line[length] = '\0';
    return line;
}

static text_id key_of(struct definitions *definitions, const char *name)
{
    char key[EVENT_NAME_SIZE];
    snprintf(key, sizeof key, "%s", name);
    for (char *at = key; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    return text_pool_intern(&definitions->texts, key);
}

static bool is_usable_name(const char *name)
{
    for (const char *at = name; *at; at++)
        if (!isalnum((unsigned char)*at) && *at != '_' && *at != '-')
            return false;
    return *name && strlen(name) < EVENT_NAME_SIZE && !generic_event_find(name) && !formula_is_variable(name);
}

static int take_definition(void *context, const char *heading, const char *name, const char *value)
{
    struct reading *reading = context;
    struct definitions *definitions = reading->definitions;
    char section[64], origin[PATH_MAX + 16];
    snprintf(section, sizeof section, "%s", heading);
    bool is_group = strcasecmp(text_trim(section), "groups") == 0;
    struct formula formula;
    struct error problem;
    if (!is_group && strcasecmp(text_trim(section), "metrics") != 0)
        return complain(reading, "a definition must come under [metrics] or [groups]");
    if (!is_usable_name(name))
        return complain(reading, "a name has only letters, digits, _ and -, and is not that of an event");
    if (!is_group && !formula_parse(&formula, value, &problem))
        return complain(reading, problem.text);

    snprintf(origin, sizeof origin, "%s:%d", reading->path, reading->line);
    struct definition definition = {key_of(definitions, name), is_group, text_pool_intern(&definitions->texts, name),
                                    text_pool_intern(&definitions->texts, value),
                                    text_pool_intern(&definitions->texts, origin)};
    row_id id = table_intern(&definitions->table, &definition);
    if (id == NO_ROW)
        return complain(reading, "out of memory");
    *(struct definition *)table_row(&definitions->table, id) = definition;
    return true;
}

static void read_file(struct definitions *definitions, const char *path, bool must_exist, struct error *error)
{
    struct error first = {""};
    struct reading reading = {.definitions = definitions, .path = path, .error = &first};
    struct stat status;
    /* A home folder that cannot be entered, as after sudo, holds nothing of this user's. */
    if (stat(path, &status) != 0 && !must_exist)
        return;
    if (stat(path, &status) == 0 && (!S_ISREG(status.st_mode) || status.st_size > MAX_FILE_BYTES)) {
        error_set(&first, "%s is not a text file of at most 1 MiB", path);
    } else if (!(reading.file = fopen(path, "re"))) {
        error_set(&first, "cannot read %s: %m", path);
    } else {
        reading.line = ini_parse_stream(read_line, &reading, take_definition, &reading);
        if (reading.line)
            complain(&reading, "expected [SECTION] or NAME = VALUE, in UTF-8");
        fclose(reading.file);
    }
    if (!*error->text)
        *error = first;
}

bool definitions_load(struct definitions *definitions, const char *user_path, struct error *error)
{
    table_init(&definitions->table, sizeof(struct definition), sizeof(text_id));
    text_pool_init(&definitions->texts);
    char installed[PATH_MAX];
    *error->text = '\0';
    if (file_beside_self(installed, METRICS_FILE, error))
        read_file(definitions, installed, true, error);
    read_file(definitions, SITE_FOLDER "/" METRICS_FILE, false, error);
    read_file(definitions, user_path, false, error);
    return !*error->text;
}

void definitions_clear(struct definitions *definitions)
{
    table_clear(&definitions->table);
    text_pool_clear(&definitions->texts);
}

const struct definition *definitions_find(struct definitions *definitions, const char *name)
{
    return table_lookup(&definitions->table, &(text_id){key_of(definitions, name)});
}

int count_list_find(const struct count_list *list, const char *name)
{
    int place = list->count - 1;
    while (place >= 0 && !event_names_equal(list->events[place].name, name))
        place--;
    return place;
}

static bool add_event(struct count_list *list, const char *name, text_id origin, struct error *error)
{
    if (formula_is_variable(name) || count_list_find(list, name) >= 0)
        return true;
    if (list->count == MAX_COUNTED)
        return fail(error, "at most %d events can be counted at once", MAX_COUNTED);
    list->events[list->count].origin = origin;
    return event_name_normalise(list->events[list->count++].name, name, error);
}

struct expansion {
    struct definitions *definitions;
    struct count_list *list;
    struct table finished; /* groups: naming one many times must not cost more each time */
    struct error *error;
};

// NOLINTNEXTLINE(misc-no-recursion)
static bool expand(struct expansion *work, const char *text, text_id origin, int nesting)
{
    struct definitions *definitions = work->definitions;
    char copy[EVENT_LIST_SIZE];
    snprintf(copy, sizeof copy, "%s", text);
    if (nesting > MAX_GROUP_NESTING)
        return fail(work->error, "%s: the group contains itself, or groups nested too deeply",
                    definitions_text(definitions, origin));
    bool expanded = true;
    for (char *rest = copy; expanded && rest;) {
        const char *name = text_trim(strsep(&rest, ","));
        const struct definition *found = definitions_find(definitions, name);
        struct formula formula;
        if (!found) {
            expanded = (!*name && origin != NO_TEXT) || add_event(work->list, name, origin, work->error);
        } else if (!found->is_group) {
            expanded = formula_parse(&formula, definitions_text(definitions, found->text), work->error);
            for (int i = 0; expanded && i < formula.count; i++)
                expanded = add_event(work->list, formula.names[i], found->origin, work->error);
        } else if (table_find(&work->finished, &found->key) == NO_ROW) {
            expanded = expand(work, definitions_text(definitions, found->text), found->origin, nesting + 1);
            table_append(&work->finished, &found->key);
        }
    }
    return expanded;
}

bool definitions_expand(struct definitions *definitions, const char *text, struct count_list *list, struct error *error)
{
    struct expansion work = {.definitions = definitions, .list = list, .error = error};
    table_init(&work.finished, sizeof(text_id), sizeof(text_id));
    list->count = 0;
    bool expanded = !*text || expand(&work, text, NO_TEXT, 0);
    table_clear(&work.finished);
    return expanded;
}
