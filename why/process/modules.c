#include "why/process/modules.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

struct modules {
    struct live_process *process;
    Dwfl *dwfl;
    Dwfl_Callbacks callbacks;
    char debug_folders[96];
    char *debug_path; /* libdw wants the address of a pointer */
    char executable_path[PATH_MAX];
    Dwfl_Module *executable;
    const struct thread_snapshot *snapshot; /* during an unwind */
};

/* The process may have put anything at a path, such as a pipe that would never open. */
static int open_regular(const struct live_process *process, const char *path)
{
    struct stat facts;
    if (fstatat(process->directory, path, &facts, 0) != 0 || !S_ISREG(facts.st_mode))
        return -1;
    return openat(process->directory, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
}

static int find_elf(Dwfl_Module *module, void **user_data, const char *name, Dwarf_Addr base, char **file_name,
                    Elf **elf)
{
    const struct modules *modules = *user_data;
    const struct live_process *process = modules->process;
    const struct live_mapping *first = live_mapping_at(process, base);
    bool deleted = tm_slice_ends_with(tm_slice_of(name), " (deleted)");
    char path[PATH_MAX + 8];

    int fd = strcmp(name, modules->executable_path) == 0 ? open_regular(process, "exe") : -1;
    if (fd < 0 && first) {
        snprintf(path, sizeof path, "map_files/%" PRIx64 "-%" PRIx64, first->start, first->end);
        fd = open_regular(process, path);
    }
    if (fd < 0 && !deleted) {
        snprintf(path, sizeof path, "root%s", name);
        fd = open_regular(process, path);
    }
    /* Failing those, libdw rebuilds a deleted file's loaded parts from memory. */
    if (fd < 0)
        return deleted ? dwfl_linux_proc_find_elf(module, user_data, name, base, file_name, elf) : -1;

    /* A debug link is looked for beside this name. */
    if (asprintf(file_name, "/proc/%" PRId32 "/root%s", process->thread, name) < 0)
        *file_name = NULL;
    return fd;
}

void modules_update(struct modules *modules)
{
    const struct live_process *process = modules->process;
    dwfl_report_begin_add(modules->dwfl);
    for (size_t first = 0, after; first < process->mapping_count; first = after) {
        const struct live_mapping *mappings = process->mappings;
        const char *path = mappings[first].path;
        bool has_code = false;
        uint64_t end = 0;
        /* The gaps between one file's segments may be mapped too, without a name. */
        for (after = first; after < process->mapping_count; after++) {
            if (strcmp(mappings[after].path, path) == 0) {
                has_code |= mappings[after].executable;
                end = mappings[after].end;
            } else if (mappings[after].path[0]) {
                break;
            }
        }
        if (path[0] != '/' || !has_code)
            continue;

        Dwfl_Module *module = dwfl_report_module(modules->dwfl, path, mappings[first].start, end);
        void **user_data = NULL;
        if (dwfl_module_info(module, &user_data, NULL, NULL, NULL, NULL, NULL, NULL))
            *user_data = modules;
        if (strcmp(path, modules->executable_path) == 0)
            modules->executable = module;
    }
    dwfl_report_end(modules->dwfl, NULL, NULL);
}

static pid_t next_thread(Dwfl *dwfl, void *context, void **thread_context)
{
    (void)dwfl;
    if (*thread_context)
        return 0;
    *thread_context = context;
    return ((struct modules *)context)->process->pid;
}

static bool read_stack(Dwfl *dwfl, Dwarf_Addr address, Dwarf_Word *word, void *context)
{
    (void)dwfl;
    const struct thread_snapshot *snapshot = ((struct modules *)context)->snapshot;
    uint64_t offset = address - snapshot->stack_pointer;
    if (offset > snapshot->stack.len || snapshot->stack.len - offset < sizeof *word)
        return false;
    memcpy(word, snapshot->stack.ptr + offset, sizeof *word);
    return true;
}

static bool set_registers(Dwfl_Thread *thread, void *context)
{
    const struct thread_snapshot *snapshot = ((struct modules *)context)->snapshot;
    dwfl_thread_state_register_pc(thread, snapshot->instruction);
    return dwfl_thread_state_registers(thread, 0, snapshot->register_count, snapshot->registers);
}

static enum tm_status set_up(struct modules *modules, struct tm_error *err)
{
    static const Dwfl_Thread_Callbacks thread_callbacks = {
        .next_thread = next_thread,
        .memory_read = read_stack,
        .set_initial_registers = set_registers,
    };
    int32_t pid = modules->process->pid;
    if (readlinkat(modules->process->directory, "exe", modules->executable_path, PATH_MAX - 1) < 0)
        return tm_fail(err, TM_NOT_FOUND, "process %" PRId32 " has ended", pid);

    snprintf(modules->debug_folders, sizeof modules->debug_folders,
             ":.debug:/usr/lib/debug:/proc/%" PRId32 "/root/usr/lib/debug", modules->process->thread);
    modules->debug_path = modules->debug_folders;
    modules->callbacks = (Dwfl_Callbacks){
        .find_elf = find_elf,
        .find_debuginfo = dwfl_standard_find_debuginfo,
        .debuginfo_path = &modules->debug_path,
    };
    modules->dwfl = dwfl_begin(&modules->callbacks);
    if (!modules->dwfl)
        return tm_fail_memory(err);
    modules_update(modules);

    Dwarf_Addr bias = 0;
    Elf *elf = dwfl_module_getelf(modules->executable, &bias);
    if (elf && gelf_getclass(elf) != ELFCLASS64)
        return tm_fail(err, TM_UNSUPPORTED, "process %" PRId32 " is not a 64-bit program", pid);
    if (!dwfl_attach_state(modules->dwfl, elf, modules->process->thread, &thread_callbacks, modules))
        return tm_fail(err, TM_DENIED, "may not read the files of process %" PRId32 ": run as root or with %s", pid,
                       "CAP_DAC_READ_SEARCH");
    return TM_OK;
}

enum tm_status modules_open(struct live_process *process, struct modules **out, struct tm_error *err)
{
    struct modules *modules = calloc(1, sizeof *modules);
    if (!modules)
        return tm_fail_memory(err);
    modules->process = process;
    enum tm_status status = set_up(modules, err);
    if (status == TM_OK)
        *out = modules;
    else
        modules_close(modules);
    return status;
}

void modules_close(struct modules *modules)
{
    if (modules)
        dwfl_end(modules->dwfl);
    free(modules);
}

Dwfl_Module *modules_at(struct modules *modules, uint64_t address)
{
    Dwfl_Module *module = dwfl_addrmodule(modules->dwfl, address);
    Dwarf_Addr start = 0, end = 0;
    dwfl_module_info(module, NULL, &start, &end, NULL, NULL, NULL, NULL);
    return address >= start && address < end ? module : NULL;
}

bool modules_executable_has_section(struct modules *modules, const char *name)
{
    Dwarf_Addr bias = 0;
    size_t names = 0;
    Elf *elf = dwfl_module_getelf(modules->executable, &bias);
    if (!elf || elf_getshdrstrndx(elf, &names) != 0)
        return false;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, &header) && tm_slice_is(tm_slice_of(elf_strptr(elf, names, header.sh_name)), name))
            return true;
    return false;
}

struct symbol_walk {
    void (*visit)(void *context, const struct module_symbol *symbol);
    void *context;
};

static int walk_symbols(Dwfl_Module *module, void **user_data, const char *path, Dwarf_Addr base, void *context)
{
    (void)user_data, (void)path, (void)base;
    const struct symbol_walk *walk = context;
    for (int i = 1, count = dwfl_module_getsymtab(module); i < count; i++) {
        GElf_Sym entry;
        GElf_Addr address = 0;
        const char *name = dwfl_module_getsym_info(module, i, &entry, &address, NULL, NULL, NULL);
        if (!name || entry.st_shndx == SHN_UNDEF)
            continue;
        bool exported = GELF_ST_BIND(entry.st_info) != STB_LOCAL;
        walk->visit(walk->context, &(struct module_symbol){name, address, entry.st_size, exported, module});
    }
    return DWARF_CB_OK;
}

void modules_each_symbol(struct modules *modules, void (*visit)(void *context, const struct module_symbol *symbol),
                         void *context)
{
    dwfl_getmodules(modules->dwfl, walk_symbols, &(struct symbol_walk){visit, context}, 0);
}

struct symbol_search {
    const char *const *names;
    size_t count;
    uint64_t *addresses;
};

static void match_symbol(void *context, const struct module_symbol *symbol)
{
    const struct symbol_search *search = context;
    for (size_t i = 0; i < search->count; i++)
        if (!search->addresses[i] && strcmp(search->names[i], symbol->name) == 0)
            search->addresses[i] = symbol->address;
}

void modules_look_up(struct modules *modules, const char *const *names, size_t count, uint64_t *addresses)
{
    memset(addresses, 0, count * sizeof *addresses);
    modules_each_symbol(modules, match_symbol, &(struct symbol_search){names, count, addresses});
}

static int add_frame(Dwfl_Frame *frame, void *context)
{
    struct call_stack *stack = context;
    Dwarf_Addr address = 0;
    bool interrupted = false;
    if (!dwfl_frame_pc(frame, &address, &interrupted) || !address)
        return DWARF_CB_ABORT;
    stack->addresses[stack->depth++] = address - !interrupted;
    return stack->depth < CALL_STACK_DEPTH ? DWARF_CB_OK : DWARF_CB_ABORT;
}

void modules_unwind(struct modules *modules, const struct thread_snapshot *snapshot, struct call_stack *out)
{
    *out = (struct call_stack){0};
    modules->snapshot = snapshot;
    dwfl_getthread_frames(modules->dwfl, modules->process->pid, add_frame, out);
    modules->snapshot = NULL;
}
