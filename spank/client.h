/* The plugin in srun, sbatch and salloc. */
#pragma once

#include "runtime/options/options.h"

/* Ends the command, before it asks for a job, if an event is unknown or the archive could not be written. */
void client_check(const struct options *options);

/* srun is about to launch a step. */
void client_note_launch(const struct options *options);

/* Merges what a launched step left. */
void client_finish(void);
