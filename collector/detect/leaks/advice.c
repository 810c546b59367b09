#include "collector/detect/leaks/advice.h"
#include "collector/detect/runtime_advice.h"

static const char *advice_of_runtime(const struct leak *leak, bool heap_is_known)
{
    enum quantity quantity = leak->measure->quantity;
    struct runtime_advice advice = runtime_advice_of(tm_slice_of(leak->runtime));
    if (quantity == QUANTITY_ANONYMOUS)
        return advice.on_native_memory && heap_is_known ? advice.on_native_memory : advice.on_heap;
    return quantity == QUANTITY_HEAP ? advice.on_heap : quantity == QUANTITY_THREADS ? advice.on_threads : NULL;
}

static const char *advice_of_mapping(struct reader *reader, const char *mapping)
{
    if (strcmp(mapping, "[heap]") == 0)
        return " The growth is in malloc's heap.";
    if (strcmp(mapping, "[anon]") == 0)
        return " The growth is in anonymous mappings: a runtime's own heap, large blocks, or threads' arenas.";
    return *mapping ? reader_text(reader, " Begin with %s, where the growth is.", mapping) : "";
}

static const char *command_for(struct reader *reader, const struct leak *leak, const char *pid)
{
    if (!*pid || pid[strspn(pid, "0123456789")])
        return "";
    switch (leak->measure->quantity) {
    case QUANTITY_ANONYMOUS:
    case QUANTITY_HEAP:
        return reader_text(reader, "tidemark why %s", pid);
    case QUANTITY_SHARED:
        return reader_text(reader, "pmap -x %s", pid);
    case QUANTITY_DESCRIPTORS:
        return reader_text(reader, "ls -l /proc/%s/fd", pid);
    case QUANTITY_THREADS:
        return reader_text(reader, "ps -T -o tid,lstart,wchan,comm -p %s", pid);
    case QUANTITY_ZOMBIES:
        return reader_text(reader, "ps -o pid,stat,lstart,comm --ppid %s", pid);
    default:
        return "";
    }
}

static const char *first_step(const struct leak *leak)
{
    if (leak->growth.shape == GROWTH_EVERY_RUN)
        return "Restarts only hide this.";
    if (leak->growth.severity == GROWTH_INFO)
        return leak->growth.shape == GROWTH_MAY_BE_WARMUP ? "This may still be warm-up, or a cache or a pool filling."
                                                          : "No limit is near, so there is time to find the cause.";
    return leak->owner <= OWNER_WORKLOAD ? "Plan a restart before it runs out, and look for the cause first."
                                         : "Find the cause before it runs out.";
}

struct leak_advice leak_advise(struct pass *pass, const struct leak *leak, const char *pid)
{
    struct reader *reader = pass->reader;
    bool is_codes_memory = leak->measure->quantity == QUANTITY_ANONYMOUS && leak->owner <= OWNER_PROGRAM;
    bool heap_is_known = is_codes_memory &&
                         fleet_value(pass->fleet, SUBJECT_PROCESS, QUANTITY_HEAP_COMMITTED, leak->subject->labels) > 0;
    const char *command = command_for(reader, leak, pid), *how = advice_of_runtime(leak, heap_is_known);
    if (!how && leak->measure->quantity == QUANTITY_ANONYMOUS && !is_codes_memory &&
        leak->trackers[OWNER_PROGRAM].live == 0)
        how = "Nothing describes the processes in it. tidemark-reporter would name the one that grows.";
    if (!how)
        how = is_codes_memory ? "The runtime's own heap profiler shows what is kept." : leak->measure->advice;
    const char *run = "";
    if (*command)
        run = reader_text(reader, " To see %s, run %s%s.",
                          strncmp(command, "tidemark", 8) == 0 ? "where it comes from" : "what it holds", command,
                          naming_on_host(reader, leak->subject->labels));
    return (struct leak_advice){reader_text(reader, "%s%s%s %s", first_step(leak),
                                            is_codes_memory ? advice_of_mapping(reader, leak->part) : "", run, how),
                                command};
}
