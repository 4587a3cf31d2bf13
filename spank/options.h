/* The option table, as --psprofile and --psprofile-NAME. */
#pragma once

#include <slurm/spank.h>

#include "runtime/options/options.h"

void plugin_options_register(spank_t spank);

/* On a node: finds in the job's environment the options that Slurm did not deliver, as under --export=NONE. */
void plugin_options_recover(spank_t spank);

const struct options *plugin_options(void);
