/*
 * compare-unwinders COMMAND...: records a command, and unwinds every sample with our unwinder and with libdw's own.
 * Prints how many walks differ in any frame, and what each unwinder takes for a sample once its caches are warm.
 */
#include <elfutils/libdwfl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/basics.h"
#include "runtime/unwind/unwinder.h"
#include "tests/tools/recording.h"

/* An address in a file, so that the two agree on the module as well as on the place. */
struct place {
    const char *path;
    uint64_t address;
};

struct reference {
    Dwfl *session;
    const struct frame *frame;
    uint64_t addresses[WALK_MAX_FRAMES];
    int depth;
};

static pid_t next_thread(Dwfl *session, void *reference, void **thread)
{
    bool is_first = !*thread;
    *thread = reference;
    return is_first;
}

static bool read_memory(Dwfl *session, Dwarf_Addr address, Dwarf_Word *value, void *context)
{
    const struct frame *frame = ((struct reference *)context)->frame;
    if (address < frame->stack_address || address + sizeof *value > frame->stack_address + frame->stack_size)
        return false;
    memcpy(value, frame->stack + (address - frame->stack_address), sizeof *value);
    return true;
}

static bool set_registers(Dwfl_Thread *thread, void *context)
{
    const struct frame *frame = ((struct reference *)context)->frame;
    dwfl_thread_state_register_pc(thread, frame->registers[ARCH_PC]);
    return dwfl_thread_state_registers(thread, 0, ARCH_REGISTERS, frame->registers);
}

static int take_frame(Dwfl_Frame *state, void *context)
{
    struct reference *reference = context;
    Dwarf_Addr pc;
    bool is_exact;
    if (!dwfl_frame_pc(state, &pc, &is_exact))
        return DWARF_CB_ABORT;
    reference->addresses[reference->depth++] = pc - !is_exact;
    return reference->depth < WALK_MAX_FRAMES ? DWARF_CB_OK : DWARF_CB_ABORT;
}

static void reference_walk(struct reference *reference, const struct frame *frame)
{
    reference->frame = frame;
    reference->depth = 0;
    dwfl_getthread_frames(reference->session, 1, take_frame, reference);
}

static int no_debug_file(Dwfl_Module *module, void **context, const char *name, Dwarf_Addr base, const char *path,
                         const char *link, GElf_Word checksum, char **found)
{
    return -1;
}

/* No record says when a library is unloaded, and libdw cannot take two at one address: it gets those that we met. */
static bool was_met(const struct recording *recording, const struct recorded_file *file)
{
    const struct mapping *now = space_find(&recording->space, file->mapping.start);
    return now && now->module == file->mapping.module && now->row != NO_ROW;
}

/* GNU ld gives a segment the same distance from the start of the file in memory as on disk. */
static bool reference_attach(struct reference *reference, const struct recording *recording)
{
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = no_debug_file};
    static const Dwfl_Thread_Callbacks thread = {
        .next_thread = next_thread, .memory_read = read_memory, .set_initial_registers = set_registers};
    reference->session = dwfl_begin(&callbacks);
    for_each_row (const struct recorded_file, file, &recording->files) {
        struct elf_identity unused;
        int descriptor = strcmp(file->path, "[vdso]") == 0 ? elf_file_open_vdso(&unused) : -1;
        if (was_met(recording, file))
            dwfl_report_elf(reference->session, file->path, file->path, descriptor,
                            file->mapping.start - file->mapping.offset, false);
    }
    dwfl_report_end(reference->session, NULL, NULL);
    return dwfl_attach_state(reference->session, NULL, 1, &thread, reference);
}

static struct place reference_place(const struct reference *reference, int index)
{
    Dwfl_Module *module = dwfl_addrmodule(reference->session, reference->addresses[index]);
    GElf_Addr bias;
    if (!module || !dwfl_module_getelf(module, &bias))
        return (struct place){NULL, reference->addresses[index]};
    return (struct place){dwfl_module_info(module, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
                          reference->addresses[index] - bias};
}

static struct place our_place(const struct profile *profile, row_id id)
{
    const struct location_row *location = location_at(profile, id);
    return (struct place){profile_text(profile, module_at(profile, location->module)->path),
                          (uint64_t)location->address};
}

struct tally {
    int frames, whole, different, longer;
};

static bool is_signal_return(const struct reference *reference, int index)
{
    Dwarf_Addr bias;
    Dwfl_Module *module = dwfl_addrmodule(reference->session, reference->addresses[index]);
    Dwarf_CFI *cfi = module ? dwfl_module_eh_cfi(module, &bias) : NULL;
    Dwarf_Frame *row;
    bool is_signal = false;
    if (cfi && dwarf_cfi_addrframe(cfi, reference->addresses[index] - bias, &row) == 0) {
        dwarf_frame_info(row, NULL, NULL, &is_signal);
        free(row);
    }
    return is_signal;
}

/* libdw may stop short, as it does in an epilogue. It may not find a frame that we lack, or another one. */
static void compare(struct tally *tally, const struct profile *profile, const struct walk *walk,
                    const struct reference *reference)
{
    int same = 0;
    for (struct place theirs; same < reference->depth && (theirs = reference_place(reference, same)).path; same++) {
        struct place ours =
            same < walk->depth ? our_place(profile, walk->locations[same]) : (struct place){"nothing", 0};
        /* libdw keeps the signal trampoline's own address; we step back one, as for any return address. */
        theirs.address -= same > 0 && is_signal_return(reference, same);
        if (strcmp(ours.path, theirs.path) != 0 || ours.address != theirs.address) {
            fprintf(stderr, "frame %d: we have %s %#" PRIx64 ", libdw has %s %#" PRIx64 "\n", same, ours.path,
                    ours.address, theirs.path, theirs.address);
            tally->different++;
            return;
        }
    }
    tally->frames += same;
    tally->longer += walk->depth > same;
    tally->whole += walk->end == WALK_ENTRY;
}

static void our_walk(struct unwinder *unwinder, struct recording *recording, struct frame frame, struct walk *walk)
{
    unwinder_walk(unwinder, &recording->space, &frame, walk);
}

int main(int argc, char **argv)
{
    static struct recording recording;
    static struct reference reference;
    static struct walk walk;
    struct error error = {"no command"};
    if (argc < 2 || !recording_make(&recording, argv + 1, &error)) {
        fprintf(stderr, "compare-unwinders: %s\n", error.text);
        return EXIT_FAILURE;
    }
    struct unwinder *unwinder = unwinder_create(recording.profile, recording.modules, INT32_MAX);
    for_each_row (const struct frame, frame, &recording.frames)
        our_walk(unwinder, &recording, *frame, &walk);
    if (!reference_attach(&reference, &recording)) {
        fprintf(stderr, "compare-unwinders: %s\n", dwfl_errmsg(-1));
        return EXIT_FAILURE;
    }
    struct tally tally = {0};
    for_each_row (const struct frame, frame, &recording.frames) {
        our_walk(unwinder, &recording, *frame, &walk);
        reference_walk(&reference, frame);
        compare(&tally, recording.profile, &walk, &reference);
    }

    int64_t ours = INT64_MAX, theirs = INT64_MAX, samples = MAX(recording.frames.count, 1);
    for (int round = 0; round < 5; round++) {
        int64_t start = clock_now();
        for_each_row (const struct frame, frame, &recording.frames)
            our_walk(unwinder, &recording, *frame, &walk);
        int64_t middle = clock_now();
        for_each_row (const struct frame, frame, &recording.frames)
            reference_walk(&reference, frame);
        theirs = MIN(theirs, clock_now() - middle);
        ours = MIN(ours, middle - start);
    }
    printf("samples %d\nframes %d\nwhole %d\ndifferent %d\nlonger %d\nours_ns %" PRId64 "\nlibdw_ns %" PRId64 "\n",
           recording.frames.count, tally.frames, tally.whole, tally.different, tally.longer, ours / samples,
           theirs / samples);
    return EXIT_SUCCESS;
}
