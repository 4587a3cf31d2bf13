/* `--by rank` for people, when the ranks are too many for a screen: those that behave alike share a row. */
#pragma once

#include "cli/views/figures.h"

#include <stdio.h>

/* The figures are by rank alone. */
bool rank_classes_print(FILE *to, struct figures *figures, int most_rows, struct error *error);
