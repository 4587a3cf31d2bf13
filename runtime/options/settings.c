#include "runtime/options/settings.h"

#include <ctype.h>
#include <ini.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "common/files.h"
#include "common/text.h"

#define MAX_FILE_BYTES (1 << 20)

struct reading {
    const struct settings_reader *reader;
    const char *path;
    FILE *file;
    int line;
    bool is_installed;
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
        error_set(&problem, "the line is longer than %d characters", size - 2);
        complain(reading, problem.text);
        length = 0;
    }
    line[length] = '\0';
    return line;
}

static int take_line(void *context, const char *heading, const char *name, const char *value)
{
    struct reading *reading = context;
    char section[64], origin[PATH_MAX + 16];
    struct error problem;
    snprintf(section, sizeof section, "%s", heading);
    snprintf(origin, sizeof origin, "%s:%d", reading->path, reading->line);
    struct setting setting = {text_trim(section), name, value, origin, reading->is_installed};
    return reading->reader->take(reading->reader->context, &setting, &problem) || complain(reading, problem.text);
}

static void read_file(const struct settings_reader *reader, const char *path, bool is_installed, struct error *error)
{
    struct error first = {""};
    struct reading reading = {.reader = reader, .is_installed = is_installed, .path = path, .error = &first};
    struct stat status;
    /* A home folder that cannot be entered, as after sudo, holds nothing of this user's. */
    if (stat(path, &status) != 0 && !is_installed)
        return;
    if (stat(path, &status) == 0 && (!S_ISREG(status.st_mode) || status.st_size > MAX_FILE_BYTES)) {
        error_set(&first, "%s is not a text file of at most 1 MiB", path);
    } else if (!(reading.file = fopen(path, "re"))) {
        error_set(&first, "cannot read %s: %m", path);
    } else {
        reading.line = ini_parse_stream(read_line, &reading, take_line, &reading);
        if (reading.line)
            complain(&reading, "expected [SECTION] or NAME = VALUE, in UTF-8");
        fclose(reading.file);
    }
    if (!*error->text)
        *error = first;
}

bool settings_load(const struct settings_reader *reader, const char *name, const char *user_path, struct error *error)
{
    char installed[PATH_MAX], site[PATH_MAX];
    *error->text = '\0';
    if (file_beside_self(installed, name, error))
        read_file(reader, installed, true, error);
    snprintf(site, sizeof site, SITE_FOLDER "/%s", name);
    read_file(reader, site, false, error);
    read_file(reader, user_path, false, error);
    return !*error->text;
}
