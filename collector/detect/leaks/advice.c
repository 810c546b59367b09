#include "collector/detect/leaks/advice.h"

static const struct runtime_advice {
    const char *runtime;
    const char *heap;    /* also for anonymous memory, unless there is `outside` */
    const char *outside; /* for anonymous memory, when the heap is known not to be the cause */
    const char *threads;
} runtimes[] = {
    {"jvm", "Compare two runs of jcmd PID GC.class_histogram, or open a heap dump. A higher -Xmx only delays the end.",
     "The heap does not account for it. Start the JVM with -XX:NativeMemoryTracking=summary, and look at direct "
     "buffers and JNI libraries with jcmd PID VM.native_memory.",
     "jcmd PID Thread.print shows their names and stacks. Look for an executor that is never shut down."},
    {"node", .heap = "Start Node with --heapsnapshot-signal=SIGUSR2, and compare two snapshots in Chrome's DevTools. "
                     "Buffers lie outside the heap, but the objects that hold them show."},
    {"python", .heap = "Compare two tracemalloc snapshots, or run it under memray, which also sees C extensions.",
     .threads = "py-spy dump --pid PID shows their names and stacks."},
    {"go", .heap = "Compare two profiles from /debug/pprof/heap with go tool pprof -diff_base.",
     .threads = "Go starts a thread for each goroutine that blocks in a system call. /debug/pprof/goroutine?debug=1 "
                "shows where."},
    {"ruby", .heap = "Compare two dumps from ObjectSpace.dump_all. If the objects are level, try MALLOC_ARENA_MAX=2."},
    {"php", .heap = "Look for static caches in long-lived workers. pm.max_requests limits a worker's life."},
    {"perl", .heap = "Look for circular references, with Devel::Cycle or Devel::MAT."},
    {"erlang", .heap = "erlang:memory() tells whether processes, binaries or ETS tables grow."},
    {"dotnet", .heap = "Compare two dumps from dotnet-gcdump collect -p PID."},
    {"native", .heap = "Where it can be run again, heaptrack or valgrind --tool=massif --time-unit=ms records every "
                       "allocation, and tidemark analyze reads massif's file."},
};

static const char *advice_of_runtime(const struct leak *leak, bool heap_is_known)
{
    enum quantity quantity = leak->measure->quantity;
    for (const struct runtime_advice *row = runtimes; row < runtimes + TM_COUNT(runtimes); row++) {
        if (strcmp(row->runtime, leak->runtime) != 0)
            continue;
        if (quantity == QUANTITY_ANONYMOUS)
            return row->outside && heap_is_known ? row->outside : row->heap;
        return quantity == QUANTITY_HEAP ? row->heap : quantity == QUANTITY_THREADS ? row->threads : NULL;
    }
    return NULL;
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
