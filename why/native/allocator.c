#include "why/native/allocator.h"

#include "why/native/glibc_heap.h"

#define GIVES(text, of, ...)                                                 \
    {                                                                        \
        .name = (text), .role = ALLOCATOR_GIVES, .family = (of), __VA_ARGS__ \
    }
#define TAKES(text, of)                                         \
    {                                                           \
        .name = (text), .role = ALLOCATOR_TAKES, .family = (of) \
    }
#define FORWARDS(text)                             \
    {                                              \
        .name = (text), .role = ALLOCATOR_FORWARDS \
    }

/* No family has more than two that take. */
static const struct allocator_function known_functions[] = {
    GIVES("malloc", ALLOCATOR_MALLOC, .size_argument = 0),
    GIVES("calloc", ALLOCATOR_MALLOC, .times_next_argument = true),
    GIVES("realloc", ALLOCATOR_MALLOC, .size_argument = 1),
    GIVES("_Znwm", ALLOCATOR_NEW, .size_argument = 0),
    GIVES("mmap", ALLOCATOR_MMAP, .size_argument = 1),
    GIVES("posix_memalign", ALLOCATOR_MALLOC, .size_argument = 2, .result_in_argument = true),
    GIVES("aligned_alloc", ALLOCATOR_MALLOC, .size_argument = 1),
    GIVES("memalign", ALLOCATOR_MALLOC, .size_argument = 1),
    GIVES("_Znam", ALLOCATOR_NEW_ARRAY, .size_argument = 0),
    GIVES("mallocx", ALLOCATOR_MALLOCX, .size_argument = 0),
    TAKES("free", ALLOCATOR_MALLOC),
    TAKES("realloc", ALLOCATOR_MALLOC),
    TAKES("_ZdlPv", ALLOCATOR_NEW),
    TAKES("_ZdlPvm", ALLOCATOR_NEW),
    TAKES("_ZdaPv", ALLOCATOR_NEW_ARRAY),
    TAKES("_ZdaPvm", ALLOCATOR_NEW_ARRAY),
    TAKES("dallocx", ALLOCATOR_MALLOCX),
    TAKES("sdallocx", ALLOCATOR_MALLOCX),
    TAKES("munmap", ALLOCATOR_MMAP),
    TAKES("mremap", ALLOCATOR_MMAP),
    FORWARDS("_Znwm"),
    FORWARDS("strdup"),
    FORWARDS("strndup"),
};
_Static_assert(TM_COUNT(known_functions) <= ALLOCATOR_MAX_FUNCTIONS, "the allocator holds them all");

struct allocator_search {
    const Dwfl_Module *malloc_module, *glibc_module;
    struct allocator_function found[TM_COUNT(known_functions)];
};

static struct tm_slice file_name(const Dwfl_Module *module)
{
    const char *path = dwfl_module_info((Dwfl_Module *)module, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
    return tm_slice_of(strrchr(path, '/') + 1);
}

static bool is_c_library(const Dwfl_Module *module)
{
    struct tm_slice name = file_name(module);
    return tm_slice_starts_with(name, "libc.so") || tm_slice_starts_with(name, "libc-") ||
           tm_slice_starts_with(name, "ld-");
}

static bool is_cxx_library(const Dwfl_Module *module)
{
    return tm_slice_starts_with(file_name(module), "libstdc++") || tm_slice_starts_with(file_name(module), "libc++");
}

/* Whoever defines malloc beside the C library does so to take its place. */
static void find_malloc(void *context, const struct module_symbol *symbol)
{
    struct allocator_search *search = context;
    if (strcmp(symbol->name, "gnu_get_libc_version") == 0 || strcmp(symbol->name, "_int_malloc") == 0)
        search->glibc_module = symbol->module;
    if (!symbol->exported || strcmp(symbol->name, "malloc") != 0)
        return;
    /* Older loaders have a small malloc for their own use. */
    bool from_loader = tm_slice_starts_with(file_name(symbol->module), "ld-");
    if (!search->malloc_module || (is_c_library(search->malloc_module) && !from_loader))
        search->malloc_module = symbol->module;
}

static bool is_home_of(const struct allocator_search *search, const struct allocator_function *function,
                       const Dwfl_Module *module)
{
    if (function->role == ALLOCATOR_FORWARDS)
        return module == search->glibc_module || is_cxx_library(module);
    if (function->family == ALLOCATOR_MMAP && search->glibc_module)
        return module == search->glibc_module;
    return module == search->malloc_module;
}

static void find_functions(void *context, const struct module_symbol *symbol)
{
    struct allocator_search *search = context;
    for (size_t i = 0; i < TM_COUNT(known_functions); i++) {
        if (strcmp(known_functions[i].name, symbol->name) == 0 &&
            is_home_of(search, &known_functions[i], symbol->module)) {
            search->found[i] = known_functions[i];
            search->found[i].address = symbol->address;
            search->found[i].code_bytes = symbol->size;
        }
    }
}

static bool is_alias(const struct allocator *allocator, const struct allocator_function *function)
{
    for (const struct allocator_function *other = allocator->functions;
         other < allocator->functions + allocator->function_count; other++)
        if (other->address == function->address && other->role == function->role &&
            (function->role == ALLOCATOR_GIVES || other->family == function->family))
            return true;
    return false;
}

void allocator_find(struct modules *modules, struct allocator *allocator)
{
    struct allocator_search search = {0};
    modules_each_symbol(modules, find_malloc, &search);
    modules_each_symbol(modules, find_functions, &search);

    *allocator = (struct allocator){.has_malloc = search.malloc_module != NULL};
    allocator->is_glibc = allocator->has_malloc && search.malloc_module == search.glibc_module;
    for (size_t i = 0; i < TM_COUNT(search.found); i++)
        if (search.found[i].address && !is_alias(allocator, &search.found[i]))
            allocator->functions[allocator->function_count++] = search.found[i];
    if (allocator->has_malloc && tm_slice_contains(file_name(search.malloc_module), "malloc"))
        dwfl_module_info((Dwfl_Module *)search.malloc_module, NULL, &allocator->library_start, &allocator->library_end,
                         NULL, NULL, NULL, NULL);
}

const struct allocator_function *allocator_strip(const struct allocator *allocator, struct call_stack *stack)
{
    const struct allocator_function *giver = NULL;
    size_t dropped = 0;
    for (size_t frame = 0; frame < stack->depth; frame++) {
        uint64_t address = stack->addresses[frame];
        /* Such a library jumps from malloc to inner functions, which then are all that the stack shows. */
        if (address >= allocator->library_start && address < allocator->library_end) {
            dropped = frame + 1;
            giver = giver && giver->family != ALLOCATOR_MMAP ? giver : &allocator->functions[0];
        }
        for (size_t i = 0; i < allocator->function_count; i++) {
            const struct allocator_function *function = &allocator->functions[i];
            if (function->role != ALLOCATOR_TAKES && address - function->address < function->code_bytes) {
                dropped = frame + 1;
                giver = function->role == ALLOCATOR_GIVES ? function : giver;
            }
        }
    }
    stack->depth -= dropped;
    memmove(stack->addresses, stack->addresses + dropped, stack->depth * sizeof *stack->addresses);
    return giver;
}

uint64_t allocator_block_bytes(const struct allocator *allocator, const struct allocator_function *function,
                               const uint64_t *arguments)
{
    uint64_t bytes = arguments[function->size_argument] * (function->times_next_argument ? arguments[1] : 1);
    return allocator->is_glibc && function->family != ALLOCATOR_MMAP ? glibc_heap_chunk_bytes(bytes) : TM_MAX(bytes, 1);
}
