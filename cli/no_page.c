#include "cli/page/page.h"

__attribute__((weak)) bool page_write(FILE *to, struct profile *profile, const struct event_summary_row *event,
                                      struct error *error)
{
    (void)to, (void)profile, (void)event;
    return fail(error, "this build has no page");
}
