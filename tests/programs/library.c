/* Built as two libraries, with ENTRY as alpha and as omega. The work is in a function that stripping leaves nameless.
 */
#include "burn.h"

#ifndef ENTRY
#define ENTRY alpha
#endif

void ENTRY(double seconds);
static void hidden_work(double seconds);

/* First in the file, so that it is the nearest symbol before hidden_work. */
void ENTRY(double seconds)
{
    hidden_work(seconds);
    NO_TAIL_CALL();
}

static KEPT void hidden_work(double seconds)
{
    BURN(seconds); /* line of hidden_work */
}
