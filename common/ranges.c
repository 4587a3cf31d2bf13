#include "common/ranges.h"

#include <stdio.h>
#include <string.h>

#include "common/text.h"

#define MORE ",..."

static void write_range(struct ranges *ranges)
{
    char range[32];
    snprintf(range, sizeof range, ranges->last > ranges->first ? "%s%d-%d" : "%s%d", *ranges->text ? "," : "",
             ranges->first, ranges->last);
    if (ranges->is_cut)
        return;
    ranges->is_cut = strlen(ranges->text) + strlen(range) + sizeof MORE > sizeof ranges->text;
    text_append(ranges->text, sizeof ranges->text, "%s", ranges->is_cut ? MORE : range);
}

void ranges_add(struct ranges *ranges, int32_t number)
{
    if (ranges->count && number == ranges->last)
        return;
    if (ranges->count && number - 1 != ranges->last)
        write_range(ranges);
    if (!ranges->count++ || number - 1 != ranges->last)
        ranges->first = number;
    ranges->last = number;
}

const char *ranges_text(struct ranges *ranges)
{
    if (ranges->count)
        write_range(ranges);
    ranges->is_cut = true;
    return ranges->text;
}
