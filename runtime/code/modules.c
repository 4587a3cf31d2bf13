#include "runtime/code/modules.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/basics.h"
#include "common/text.h"

#define DELETED " (deleted)"
#define DECODES_BETWEEN_RELEASES 8

struct module_key {
    text_id path, build_id; /* in modules->names: the profile's texts are made valid UTF-8, and a path need not be */
    uint64_t inode;
    int64_t generation; /* counts the times that the file was overwritten in place */
};

struct module {
    struct module_key key;
    int descriptor;
    struct elf_identity identity;
    struct stat opened_as;
    row_id row;
    struct module_code code;
    unsigned decodes;
    bool is_mapped;
};

struct modules {
    struct profile *profile;
    struct table table;
    struct text_pool names;
    int room; /* how many more files may be opened */
};

static struct module *module_of(const struct modules *modules, row_id id)
{
    return table_row(&modules->table, id);
}

struct modules *modules_create(struct profile *profile, int max_open)
{
    struct modules *modules = malloc(sizeof *modules);
    if (!modules)
        return NULL;
    *modules = (struct modules){.profile = profile, .room = max_open};
    table_init(&modules->table, sizeof(struct module), sizeof(struct module_key));
    text_pool_init(&modules->names);
    return modules;
}

static void close_module(struct modules *modules, struct module *module)
{
    if (module->descriptor < 0)
        return;
    dwarf_cfi_end(module->code.cfi);
    elf_end(module->code.elf);
    close(module->descriptor);
    module->code = (struct module_code){0};
    module->descriptor = -1;
    modules->room++;
}

void modules_destroy(struct modules *modules)
{
    if (!modules)
        return;
    for_each_row (struct module, module, &modules->table)
        close_module(modules, module);
    table_clear(&modules->table);
    text_pool_clear(&modules->names);
    free(modules);
}

static bool has_new_stamp(const struct module *module)
{
    const struct stat *before = &module->opened_as;
    struct stat now;
    return module->descriptor >= 0 && fstat(module->descriptor, &now) == 0 &&
           (now.st_size != before->st_size || now.st_mtim.tv_sec != before->st_mtim.tv_sec ||
            now.st_mtim.tv_nsec != before->st_mtim.tv_nsec);
}

/* A file that was only touched still has its size and its build ID. */
static bool was_overwritten(struct module *module)
{
    struct elf_identity identity;
    struct stat now;
    if (!has_new_stamp(module))
        return false;
    if (fstat(module->descriptor, &now) != 0 || now.st_size != module->opened_as.st_size ||
        !elf_file_identify(module->descriptor, &identity) || !elf_identity_equal(&identity, &module->identity))
        return true;
    module->opened_as = now;
    return false;
}

/* Takes the descriptor. The device is not compared: on btrfs and overlayfs, stat gives another than the kernel's
 * record. */
static bool adopt(struct module *module, int descriptor, const struct mapped_file *file)
{
    if (descriptor < 0)
        return false;
    bool is_vdso = file->path[0] == '[';
    /* The kernel's record has room for 20 bytes. */
    if (fstat(descriptor, &module->opened_as) == 0 &&
        (*file->build_id ? strncmp(module->identity.build_id, file->build_id, 40) == 0
                         : is_vdso || module->opened_as.st_ino == file->inode)) {
        module->descriptor = descriptor;
        return true;
    }
    close(descriptor);
    return false;
}

static bool open_module(struct module *module, pid_t pid, const char *path, const struct mapped_file *file)
{
    if (path[0] != '/')
        return strcmp(path, "[vdso]") == 0 && adopt(module, elf_file_open_vdso(&module->identity), file);
    /* The process may be in a container; and its program can be opened through /proc even once it is deleted. */
    char in_root[PATH_MAX + 32], program[32];
    snprintf(in_root, sizeof in_root, "/proc/%d/root%s", pid, path);
    snprintf(program, sizeof program, "/proc/%d/exe", pid);
    const char *const places[] = {path, in_root, program};
    for (size_t i = 0; i < LENGTH(places); i++)
        if (adopt(module, elf_file_open(places[i], &module->identity), file))
            return true;
    return false;
}

static void plain_path(char *path, const char *reported)
{
    size_t length = strlen(reported) - (text_ends_with(reported, DELETED) ? strlen(DELETED) : 0);
    snprintf(path, PATH_MAX, "%.*s", (int)length, reported);
    /* Shared anonymous memory has the second of these names, and anonymous huge pages the third. */
    if (!*path || strcmp(path, "//anon") == 0 || strcmp(path, "/dev/zero") == 0 || strcmp(path, "/anon_hugepage") == 0)
        snprintf(path, PATH_MAX, "[anonymous]");
}

bool modules_has_path(const struct modules *modules, row_id module, const char *path)
{
    char plain[PATH_MAX];
    plain_path(plain, path);
    return strcmp(plain, text_pool_get(&modules->names, module_of(modules, module)->key.path)) == 0;
}

row_id modules_note(struct modules *modules, pid_t pid, const struct mapped_file *file)
{
    char path[PATH_MAX];
    plain_path(path, file->path);
    struct module wanted = {.key = {.path = text_pool_intern(&modules->names, path),
                                    .build_id = text_pool_intern(&modules->names, file->build_id),
                                    .inode = path[0] == '/' ? file->inode : 0},
                            .descriptor = -1,
                            .row = NO_ROW};
    row_id id;
    while ((id = table_intern(&modules->table, &wanted)) != NO_ROW && was_overwritten(module_of(modules, id)))
        wanted.key.generation++;
    if (id == NO_ROW)
        return NO_ROW;
    struct module *module = module_of(modules, id);
    if (module->descriptor < 0 && modules->room > 0 && open_module(module, pid, path, file)) {
        modules->room--;
        module->row = NO_ROW;
    }
    return id;
}

static void enter_in_profile(struct modules *modules, struct module *module)
{
    struct profile *profile = modules->profile;
    struct module_row row = {.path = profile_intern(profile, text_pool_get(&modules->names, module->key.path)),
                             .build_id = profile_intern(profile, text_pool_get(&modules->names, module->key.build_id))};
    if (module->descriptor >= 0 && !module->code.elf && !was_overwritten(module)) {
        module->code.elf = elf_begin(module->descriptor, ELF_C_READ_MMAP, NULL);
        module->code.cfi = module->code.elf ? dwarf_getcfi_elf(module->code.elf) : NULL;
    }
    if (module->code.elf) {
        row.opened = true;
        row.build_id = profile_intern(profile, module->identity.build_id);
        row.size_bytes = module->identity.size;
        row.modified_ns = module->identity.modified_ns;
    }
    module->row = table_intern(&profile->modules, &row);
}

/* Mappings start on a page, so with some linkers one starts before its segment, on a page shared with another. */
static uint64_t segment_shift(Elf *elf, const struct mapping *mapping)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD && segment.p_flags & PF_X &&
            mapping->offset < segment.p_offset + segment.p_filesz &&
            segment.p_offset < mapping->offset + (mapping->end - mapping->start))
            return segment.p_vaddr - segment.p_offset;
    return 0;
}

void modules_place(struct modules *modules, struct mapping *mapping)
{
    struct module *module = module_of(modules, mapping->module);
    if (module->row == NO_ROW)
        enter_in_profile(modules, module);
    mapping->row = module->row;
    mapping->has_file = module->code.elf || text_pool_get(&modules->names, module->key.path)[0] == '/';
    mapping->bias = mapping->start - mapping->offset;
    Elf *elf = modules_code(modules, mapping->module).elf;
    if (elf)
        mapping->bias -= segment_shift(elf, mapping);
}

struct module_code modules_code(struct modules *modules, row_id id)
{
    struct module *module = module_of(modules, id);
    /* Reading past the end of a file that has shrunk is a SIGBUS. */
    if (!module->code.elf || was_overwritten(module))
        return (struct module_code){0};
    if (++module->decodes % DECODES_BETWEEN_RELEASES == 0)
        elf_file_release_pages(module->code.elf);
    return module->code;
}

int modules_reopen(struct modules *modules, row_id row)
{
    for_each_row (const struct module, module, &modules->table) {
        struct elf_identity now;
        if (module->row == row && module->code.elf && elf_file_identify(module->descriptor, &now) &&
            elf_identity_equal(&now, &module->identity))
            return fcntl(module->descriptor, F_DUPFD_CLOEXEC, 0);
    }
    return -1;
}

void modules_keep(struct modules *modules, const struct space *space)
{
    for_each_row (const struct mapping, mapping, &space->mappings)
        module_of(modules, mapping->module)->is_mapped = true;
}

void modules_sweep(struct modules *modules)
{
    for_each_row (struct module, module, &modules->table) {
        if (!module->is_mapped && module->row == NO_ROW)
            close_module(modules, module);
        module->is_mapped = false;
    }
}
