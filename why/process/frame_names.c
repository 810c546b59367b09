#include "why/process/frame_names.h"

#include <dwarf.h>
#include <libiberty/demangle.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_INLINED = 32, MAX_NESTING = 64, MAX_BUILD_ID_BYTES = 32, LONGEST_PLAIN_NAME = 80 };

/* The function that holds an address, then those inlined into it, from the outside in. */
struct inline_chain {
    Dwarf_Die functions[MAX_INLINED];
    size_t count;
};

/* Empties the brackets of "std::map<long, std::pair<...> >::insert", whose arguments can fill pages. */
static void drop_template_arguments(char *name)
{
    if (strlen(name) <= LONGEST_PLAIN_NAME || name[0] == '<' || strstr(name, "operator<") || strstr(name, "operator>"))
        return;
    char *out = name;
    int depth = 0;
    for (const char *in = name; *in; in++) {
        depth -= *in == '>' && depth > 0;
        if (!depth)
            *out++ = *in;
        depth += *in == '<';
    }
    *out = '\0';
}

static const char *keep_demangled(struct why_answer *answer, const char *symbol)
{
    char *plain = symbol ? cplus_demangle(symbol, DMGL_AUTO) : NULL;
    if (plain)
        drop_template_arguments(plain);
    const char *kept = why_answer_keep(answer, plain ? plain : symbol);
    free(plain);
    return kept;
}

/* dwarf_getscopes() does not look into namespaces, where Rust and clang put functions. */
static bool find_chain(Dwarf_Die *parent, Dwarf_Addr address, int nesting, struct inline_chain *chain)
{
    Dwarf_Die child;
    if (nesting == MAX_NESTING || dwarf_child(parent, &child) != 0)
        return false;
    do {
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_namespace && find_chain(&child, address, nesting + 1, chain))
            return true;
        if (dwarf_haspc(&child, address) <= 0)
            continue;
        if ((tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine) && chain->count < MAX_INLINED)
            chain->functions[chain->count++] = child;
        find_chain(&child, address, nesting + 1, chain);
        return true;
    } while (dwarf_siblingof(&child, &child) == 0);
    return false;
}

/* The index of units by address is optional, and clang and Go leave it out. */
static Dwarf_Die *unit_at(Dwfl_Module *module, Dwarf_Addr address, Dwarf_Addr *bias)
{
    Dwarf_Die *unit = dwfl_module_addrdie(module, address, bias);
    if (unit && dwarf_haspc(unit, address - *bias) > 0)
        return unit;
    for (unit = NULL; (unit = dwfl_module_nextcu(module, unit, bias));)
        if (dwarf_haspc(unit, address - *bias) > 0)
            return unit;
    return NULL;
}

static const char *function_name(Dwarf_Die *function)
{
    Dwarf_Attribute attribute;
    const char *linkage = dwarf_formstring(dwarf_attr_integrate(function, DW_AT_linkage_name, &attribute));
    return linkage ? linkage : dwarf_formstring(dwarf_attr_integrate(function, DW_AT_name, &attribute));
}

/* Moves the frame to the place from which this inlined function was called. */
static void move_to_caller(Dwarf_Die *unit, Dwarf_Die *inlined, struct why_answer *answer, struct why_frame *frame)
{
    Dwarf_Attribute attribute;
    Dwarf_Word file = 0, line = 0;
    Dwarf_Files *files = NULL;
    bool known = dwarf_formudata(dwarf_attr(inlined, DW_AT_call_file, &attribute), &file) == 0 &&
                 dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &attribute), &line) == 0 &&
                 dwarf_getsrcfiles(unit, &files, NULL) == 0;
    frame->file = known ? why_answer_keep(answer, dwarf_filesrc(files, file, NULL, NULL)) : NULL;
    frame->line = known ? (int)line : 0;
}

static struct why_frame place_in_module(Dwfl_Module *module, uint64_t address, struct why_answer *answer)
{
    Dwarf_Addr bias = 0;
    const char *path = dwfl_module_info(module, NULL, &bias, NULL, NULL, NULL, NULL, NULL);
    dwfl_module_getelf(module, &bias);
    struct tm_slice name = tm_slice_of(strrchr(path, '/') + 1);
    if (tm_slice_ends_with(name, " (deleted)"))
        name.len -= strlen(" (deleted)");

    const unsigned char *id = NULL;
    GElf_Addr id_address = 0;
    int id_bytes = dwfl_module_build_id(module, &id, &id_address);
    char hex[2 * MAX_BUILD_ID_BYTES + 1];
    for (int i = 0; i < TM_MIN(id_bytes, MAX_BUILD_ID_BYTES); i++)
        snprintf(hex + 2 * i, 3, "%02x", id[i]);

    return (struct why_frame){
        .module = tm_arena_copy(&answer->texts, name).ptr,
        .build_id = id_bytes > 0 ? why_answer_keep(answer, hex) : NULL,
        .offset = address - bias,
    };
}

static const char *symbol_at(Dwfl_Module *module, uint64_t address)
{
    GElf_Off offset = 0;
    GElf_Sym symbol;
    const char *name = dwfl_module_addrinfo(module, address, &offset, &symbol, NULL, NULL, NULL);
    /* In a stripped file, the nearest symbol is often that of some other function. */
    return name && offset < symbol.st_size ? name : NULL;
}

static void add_frame(struct why_suspect *suspect, struct why_frame frame)
{
    if (suspect->frame_count < WHY_MAX_FRAMES)
        suspect->frames[suspect->frame_count++] = frame;
}

static void add_frames_at(Dwfl_Module *module, uint64_t address, bool only_innermost, struct why_answer *answer,
                          struct why_suspect *suspect)
{
    struct why_frame frame = place_in_module(module, address, answer);
    struct inline_chain chain = {0};
    Dwarf_Addr bias = 0;
    Dwarf_Die *unit = unit_at(module, address, &bias);
    if (unit) {
        find_chain(unit, address - bias, 0, &chain);
        Dwarf_Line *line = dwarf_getsrc_die(unit, address - bias);
        if (line && dwarf_lineno(line, &frame.line) == 0)
            frame.file = why_answer_keep(answer, dwarf_linesrc(line, NULL, NULL));
    }
    for (; chain.count > 1 && !only_innermost; chain.count--) {
        Dwarf_Die *inlined = &chain.functions[chain.count - 1];
        frame.function = keep_demangled(answer, function_name(inlined));
        add_frame(suspect, frame);
        move_to_caller(unit, inlined, answer, &frame);
    }
    const char *name = chain.count ? function_name(&chain.functions[chain.count - 1]) : NULL;
    frame.function = keep_demangled(answer, name ? name : symbol_at(module, address));
    add_frame(suspect, frame);
}

void frame_names_fill(struct modules *modules, const struct call_stack *stack, struct why_answer *answer,
                      struct why_suspect *suspect)
{
    for (size_t i = 0; i < stack->depth && suspect->frame_count < WHY_MAX_FRAMES; i++) {
        /* Beyond the modules lies generated code, or a word that was no address: that one is the process's data. */
        Dwfl_Module *module = modules_at(modules, stack->addresses[i]);
        if (!module)
            return;
        add_frames_at(module, stack->addresses[i], stack->lists_inlined, answer, suspect);
        /* What calls main is the same in every program. */
        struct tm_slice outermost = tm_slice_of(suspect->frames[suspect->frame_count - 1].function);
        if (tm_slice_is(outermost, "main") || tm_slice_is(outermost, "main.main"))
            return;
    }
}

char *frame_names_class(const struct live_process *process, uint64_t first_word)
{
    /* Before the functions, a table has the offset to the whole object, and the type_info with the name. */
    struct {
        uint64_t offset_to_top, type_info;
    } head;
    if (first_word % 8 || !live_is_constant(process, first_word) ||
        !live_read(process, first_word - sizeof head, &head, sizeof head) || head.offset_to_top ||
        !live_is_constant(process, head.type_info))
        return NULL;

    char mangled[1024];
    uint64_t name = live_read_word(process, head.type_info + 8);
    if (!live_is_constant(process, name) || !live_fetch_name(process, name, mangled, sizeof mangled))
        return NULL;
    return cplus_demangle_v3(mangled + (mangled[0] == '*'), DMGL_TYPES);
}
