/* modules.h: the executable and libraries of a live process, through libdw: their symbols, and unwinding by their
 * call-frame tables. Files are opened as the process sees them, also in a container and after they are deleted. */
#pragma once

#include <elfutils/libdwfl.h>

#include "why/process/live.h"

enum { MODULES_MAX_REGISTERS = 33, CALL_STACK_DEPTH = 32 };

/* Innermost first. But for an interrupted instruction, each address lies within a call, one before its return. */
struct call_stack {
    uint64_t addresses[CALL_STACK_DEPTH];
    size_t depth;
    bool lists_inlined; /* inlined calls have addresses of their own, as in Go */
};

/* A thread at one moment. */
struct thread_snapshot {
    uint64_t registers[MODULES_MAX_REGISTERS]; /* by DWARF's numbers */
    unsigned register_count;
    uint64_t instruction;
    uint64_t stack_pointer;
    struct tm_slice stack; /* a copy, from the stack pointer up */
};

struct module_symbol {
    const char *name;
    uint64_t address, size;
    bool exported;
    const Dwfl_Module *module;
};

struct modules;

/* Borrows the process. TM_UNSUPPORTED unless it is a 64-bit program. */
enum tm_status modules_open(struct live_process *process, struct modules **out, struct tm_error *err);
void modules_close(struct modules *modules); /* Accepts NULL. */
/* Takes in libraries that the process's mappings have gained. */
void modules_update(struct modules *modules);

/* NULL outside all modules. */
Dwfl_Module *modules_at(struct modules *modules, uint64_t address);
bool modules_executable_has_section(struct modules *modules, const char *name);

/* Every defined symbol, module by module. */
void modules_each_symbol(struct modules *modules, void (*visit)(void *context, const struct module_symbol *symbol),
                         void *context);
/* The address of each name, or 0. All are found in one pass over the symbols. */
void modules_look_up(struct modules *modules, const char *const *names, size_t count, uint64_t *addresses);

/* As deep as the copy of the stack reaches. */
void modules_unwind(struct modules *modules, const struct thread_snapshot *snapshot, struct call_stack *out);
