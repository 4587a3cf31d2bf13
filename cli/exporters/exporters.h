/* A file for each format. cli/export.c lists them. */
#pragma once

#include <stdio.h>

#include "cli/exporters/call_tree.h"

bool export_folded(FILE *to, const struct call_tree *tree, struct error *error);
