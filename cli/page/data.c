#include "cli/page/data.h"

#include <math.h>
#include <string.h>

#include "common/text.h"

/* All as written, escapes included. */
#define LONG_NAME_BYTES 320
#define SHORT_NAME_BYTES 64
#define ALL_NAMES_BYTES 2500000
#define TEXT_BYTES (2 * PROFILE_TEXT_SIZE)
#define ELLIPSIS "\xe2\x80\xa6"

struct name {
    text_id text;
    enum name_form form;
};

/* Without "<", no text can end the element or open a comment in it. Returns the length. */
static size_t encode(char out[TEXT_BYTES], const char *text, size_t limit)
{
    char printable[TEXT_BYTES];
    size_t length = 0;
    const char *at = text_printable(printable, sizeof printable, text);
    for (; *at && (length < limit || (*at & 0xc0) == 0x80); at++)
        if (strchr("<\"\\", *at))
            length += (size_t)snprintf(out + length, TEXT_BYTES - length, "\\u%04x", *at);
        else
            out[length++] = *at;
    return length + (size_t)snprintf(out + length, TEXT_BYTES - length, "%s", *at ? ELLIPSIS : "");
}

static size_t encode_name(char out[TEXT_BYTES], const struct page *page, const struct name *name)
{
    const char *text = profile_text(page->profile, name->text);
    return encode(out, name->form == FILE_NAME ? basename(text) : text,
                  name->form == LONG_NAME ? LONG_NAME_BYTES : SHORT_NAME_BYTES);
}

static void start_value(struct page *page, const char *key)
{
    if (page->needs_comma)
        fputc(',', page->to);
    if (key)
        fprintf(page->to, "\"%s\":", key);
    page->needs_comma = true;
}

void data_init(struct page *page)
{
    table_init(&page->names, sizeof(struct name), sizeof(struct name));
    data_name(page, profile_intern(page->profile, ELLIPSIS), LONG_NAME);
}

void data_open(struct page *page, const char *key, char bracket)
{
    start_value(page, key);
    fputc(bracket, page->to);
    page->needs_comma = false;
}

/* Mail may break lines that are very long. */
void data_close(struct page *page, char bracket)
{
    fprintf(page->to, "%c\n", bracket);
    page->needs_comma = true;
}

void data_number(struct page *page, const char *key, double number)
{
    start_value(page, key);
    if (!isfinite(number))
        fputs("null", page->to);
    else
        fprintf(page->to, number == floor(number) && fabs(number) < 1e12 ? "%.0f" : "%.6g", number);
}

void data_numbers(struct page *page, const double *numbers, size_t count)
{
    data_open(page, NULL, '[');
    for (size_t i = 0; i < count; i++)
        data_number(page, NULL, numbers[i]);
    data_close(page, ']');
}

void data_text(struct page *page, const char *key, const char *text)
{
    char encoded[TEXT_BYTES];
    encode(encoded, text, PROFILE_TEXT_SIZE);
    start_value(page, key);
    fprintf(page->to, "\"%s\"", encoded);
}

bool data_has_room_for_names(const struct page *page)
{
    return page->name_bytes < ALL_NAMES_BYTES;
}

row_id data_name(struct page *page, text_id text, enum name_form form)
{
    char encoded[TEXT_BYTES];
    struct name name = {text, form};
    row_id id = table_find(&page->names, &name);
    if (id == NO_ROW && data_has_room_for_names(page)) {
        page->name_bytes += encode_name(encoded, page, &name) + sizeof "\"\",";
        id = table_append(&page->names, &name);
    }
    return MAX(id, 0);
}

bool data_finish_names(struct page *page)
{
    char encoded[TEXT_BYTES];
    data_open(page, "names", '[');
    for_each_row (const struct name, name, &page->names) {
        encode_name(encoded, page, name);
        start_value(page, NULL);
        fprintf(page->to, "\"%s\"\n", encoded);
    }
    data_close(page, ']');
    bool is_whole = !page->names.failed;
    table_clear(&page->names);
    return is_whole;
}
