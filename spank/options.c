#include "spank/options.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/text.h"

static struct options options;
static bool delivered[OPTION_COUNT];
static char names[OPTION_COUNT][SPANK_OPTION_MAXLEN];

static int take_option(int index, const char *value, int remote)
{
    struct error error;
    char line[sizeof error.text];
    delivered[index] = true;
    /* How Slurm 22.05 passes a bare option on to the steps of a batch job. */
    if (value && strcmp(value, "(null)") == 0)
        value = NULL;
    if (options_set(&options, &option_specs[index], value, &error))
        return 0;
    slurm_error("psprofile: %s%s", remote ? "not profiled: " : "", text_printable(line, sizeof line, error.text));
    options.declined = true;
    return remote ? 0 : -1;
}

void plugin_options_register(spank_t spank)
{
    options_init(&options);
    for (int i = 0; i < OPTION_COUNT; i++) {
        const struct option_spec *spec = &option_specs[i];
        snprintf(names[i], sizeof names[i], "psprofile%s%s", i ? "-" : "", i ? spec->name : "");
        spank_option_register(spank, &(struct spank_option){.name = names[i],
                                                            .arginfo = (char *)spec->argument,
                                                            .usage = (char *)spec->help,
                                                            .has_arg = !spec->argument ? 0
                                                                       : i             ? 1
                                                                                       : 2,
                                                            .val = i,
                                                            .cb = take_option});
    }
}

/* The value that sbatch or salloc left for the job's steps. PATH_MAX bytes. */
static bool find_inherited(spank_t spank, int index, char *value)
{
    char variable[sizeof names + 64];
    snprintf(variable, sizeof variable, "SLURM_SPANK__SLURM_SPANK_OPTION_psprofile_%s", names[index]);
    for (char *dash = variable; (dash = strchr(dash, '-'));)
        *dash = '_';
    return spank ? spank_getenv(spank, variable, value, PATH_MAX) == ESPANK_SUCCESS : getenv(variable) != NULL;
}

void plugin_options_recover(spank_t spank)
{
    char value[PATH_MAX];
    for (int i = 0; i < OPTION_COUNT; i++)
        if (!delivered[i] && find_inherited(spank, i, value))
            take_option(i, value, true);
}

bool plugin_options_are_inherited(void)
{
    for (int i = 0; i < OPTION_COUNT; i++)
        if (find_inherited(NULL, i, NULL))
            return true;
    return false;
}

const struct options *plugin_options(void)
{
    return &options;
}
