#include "cli/views/source_text.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/basics.h"
#include "common/text.h"

#define MAX_FILE_BYTES (16 << 20)
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct source_file {
    text_id path; /* the key */
    char *bytes;
    struct table lines; /* of pointers */
};

void sources_init(struct sources *sources)
{
    table_init(&sources->files, sizeof(struct source_file), sizeof(text_id));
    sources->changed = NO_TEXT;
}

void sources_clear(struct sources *sources)
{
    for_each_row (struct source_file, file, &sources->files) {
        free(file->bytes);
        table_clear(&file->lines);
    }
    table_clear(&sources->files);
}

/* A line may end in CR, LF or both. */
static void split_lines(struct source_file *file)
{
    char *at = file->bytes + (strncmp(file->bytes, BYTE_ORDER_MARK, 3) == 0 ? 3 : 0);
    while (*at) {
        table_append(&file->lines, &at);
        at += strcspn(at, "\r\n");
        char *end = at;
        at += *at == '\r' && at[1] == '\n' ? 2 : *at != '\0';
        *end = '\0';
    }
}

static void load(struct sources *sources, const struct profile *profile, struct source_file *file)
{
    const char *path = profile_text(profile, file->path);
    struct stat status;
    table_init(&file->lines, sizeof(char *), 0);
    bool is_text =
        *path == '/' && stat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_size <= MAX_FILE_BYTES;
    int descriptor = is_text ? open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
    if (descriptor < 0)
        return;
    if ((file->bytes = calloc((size_t)status.st_size + 1, 1)) &&
        read(descriptor, file->bytes, (size_t)status.st_size) > 0)
        split_lines(file);
    close(descriptor);
    if (profile->steps.count && status.st_mtime > step_at(profile, 0)->start_ns / SECOND)
        sources->changed = file->path;
}

char *source_line(struct sources *sources, const struct profile *profile, text_id file, int32_t line, char *text)
{
    row_id known = sources->files.count, id = table_intern(&sources->files, &(struct source_file){.path = file});
    struct source_file *found = id == NO_ROW ? NULL : table_row(&sources->files, id);
    if (found && id == known)
        load(sources, profile, found);
    *text = '\0';
    if (!found || line < 1 || line > found->lines.count)
        return text;
    text_valid(text, SOURCE_LINE_SIZE, text_trim(*(char **)table_row(&found->lines, line - 1)));
    for (char *tab = text; (tab = strchr(tab, '\t'));)
        *tab = ' ';
    return text;
}
