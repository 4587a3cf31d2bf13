#include "cli/views/json.h"

#include <jansson.h>

#include "common/text.h"
#include "hdf5schema/profile.h"

void json_write_text(FILE *to, const char *text)
{
    char valid[3 * PROFILE_TEXT_SIZE];
    json_t *string = json_string(text_valid(valid, sizeof valid, text));
    json_dumpf(string, to, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
    json_decref(string);
}
