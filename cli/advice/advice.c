#include "cli/advice/advice.h"

bool advice_give(struct advice *advice, struct profile *profile, struct error *error)
{
    (void)profile, (void)error;
    advice->count = 0;
    return true;
}
