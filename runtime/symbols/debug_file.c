#include "runtime/symbols/debug_file.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "common/basics.h"
#include "runtime/code/elf_file.h"

static bool has_checksum(int descriptor, GElf_Word expected)
{
    unsigned char block[65536];
    uLong sum = crc32(0, NULL, 0);
    ssize_t size;
    for (off_t offset = 0; (size = pread(descriptor, block, sizeof block, offset)) > 0; offset += size)
        sum = crc32(sum, block, (uInt)size);
    return sum == expected;
}

static int open_if_matching(const char *path, Dwfl_Module *module, GElf_Word checksum)
{
    const unsigned char *bytes = NULL;
    int size = dwfl_module_build_id(module, &bytes, &(GElf_Addr){0});
    char build_id[BUILD_ID_SIZE];
    build_id_format(build_id, bytes, (size_t)MAX(size, 0));

    struct elf_identity found;
    int descriptor = elf_file_open(path, &found);
    if (descriptor < 0 || (*build_id ? strcmp(build_id, found.build_id) == 0 : has_checksum(descriptor, checksum)))
        return descriptor;
    close(descriptor);
    return -1;
}

/* The places where GDB looks. libdwfl's own search also loads a debuginfod client: a compute node must not ask a
 * server. */
static int find_debug_file(Dwfl_Module *module, void **context, const char *name, Dwarf_Addr base, const char *path,
                           const char *link, GElf_Word checksum, char **found_path)
{
    static const char *const places[][2] = {{"", "/"}, {"", "/.debug/"}, {"/usr/lib/debug", "/"}};
    int descriptor = dwfl_build_id_find_debuginfo(module, context, name, base, path, link, checksum, found_path);
    const char *slash = path ? strrchr(path, '/') : NULL;
    for (size_t i = 0; descriptor < 0 && link && slash && i < LENGTH(places); i++) {
        char candidate[PATH_MAX];
        snprintf(candidate, sizeof candidate, "%s%.*s%s%s", places[i][0], (int)(slash - path), path, places[i][1],
                 link);
        if (strcmp(candidate, path) != 0 && (descriptor = open_if_matching(candidate, module, checksum)) >= 0)
            *found_path = strdup(candidate);
    }
    return descriptor;
}

Dwfl_Module *debug_file_open(const char *path, int descriptor, Dwfl **session)
{
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = find_debug_file,
                                             .section_address = dwfl_offline_section_address};
    *session = dwfl_begin(&callbacks);
    Dwfl_Module *module = *session ? dwfl_report_elf(*session, path, path, descriptor, 0, true) : NULL;
    if (module) {
        dwfl_report_end(*session, NULL, NULL);
        return module;
    }
    close(descriptor);
    dwfl_end(*session);
    return NULL;
}
