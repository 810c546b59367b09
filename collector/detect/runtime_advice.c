#include "collector/detect/runtime_advice.h"

static const struct runtime_advice rows[] = {
    {"jvm", .stack_trace = "jcmd PID Thread.print",
     .on_limits = " A JVM needs room beyond its heap: keep -Xmx or -XX:MaxRAMPercentage well below the limit.",
     .on_heap =
         "Compare two runs of jcmd PID GC.class_histogram, or open a heap dump. A higher -Xmx only delays the end.",
     .on_native_memory =
         "The heap does not account for it. Start the JVM with -XX:NativeMemoryTracking=summary, and look at direct "
         "buffers and JNI libraries with jcmd PID VM.native_memory.",
     .on_threads = "jcmd PID Thread.print shows their names and stacks. Look for an executor that is never shut down."},
    {"node", .stack_trace = "node inspect -p PID",
     .on_limits = " Keep Node's --max-old-space-size well below the limit.",
     .on_heap = "Start Node with --heapsnapshot-signal=SIGUSR2, and compare two snapshots in Chrome's DevTools. "
                "Buffers lie outside the heap, but the objects that hold them show."},
    {"python", .stack_trace = "py-spy dump --pid PID",
     .on_forks = " Python's collector writes to each object that it visits: call gc.freeze() before the fork.",
     .on_heap = "Compare two tracemalloc snapshots, or run it under memray, which also sees C extensions.",
     .on_threads = "py-spy dump --pid PID shows their names and stacks."},
    {"go", .stack_trace = "dlv attach PID",
     .on_limits = " Set GOMEMLIMIT a little below the limit, so that Go collects in time.",
     .on_heap = "Compare two profiles from /debug/pprof/heap with go tool pprof -diff_base.",
     .on_threads = "Go starts a thread for each goroutine that blocks in a system call. /debug/pprof/goroutine?debug=1 "
                   "shows where."},
    {"ruby", .stack_trace = "rbspy snapshot --pid PID",
     .on_forks = " In Ruby, call Process.warmup, or before 3.3 GC.compact, ahead of the fork.",
     .on_heap = "Compare two dumps from ObjectSpace.dump_all. If the objects are level, try MALLOC_ARENA_MAX=2."},
    {"php", .on_heap = "Look for static caches in long-lived workers. pm.max_requests limits a worker's life."},
    {"perl", .on_heap = "Look for circular references, with Devel::Cycle or Devel::MAT."},
    {"erlang", .on_heap = "erlang:memory() tells whether processes, binaries or ETS tables grow."},
    {"dotnet", .stack_trace = "dotnet-stack report -p PID",
     .on_limits = " Keep DOTNET_GCHeapHardLimit well below the limit.",
     .on_heap = "Compare two dumps from dotnet-gcdump collect -p PID."},
    {"native", .on_heap = "Where it can be run again, heaptrack or valgrind --tool=massif --time-unit=ms records every "
                          "allocation, and tidemark analyze reads massif's file."},
};

struct runtime_advice runtime_advice_of(struct tm_slice runtime)
{
    struct runtime_advice advice = {0};
    for (size_t i = 0; i < TM_COUNT(rows); i++)
        if (tm_slice_is(runtime, rows[i].runtime))
            advice = rows[i];
    advice.stack_trace = advice.stack_trace ? advice.stack_trace : "gdb -p PID -batch -ex bt";
    advice.on_limits = advice.on_limits ? advice.on_limits : "";
    advice.on_forks = advice.on_forks ? advice.on_forks : "";
    return advice;
}

struct runtime_advice runtime_advice_for(struct pass *pass, struct tm_slice labels, int64_t time_ms)
{
    const struct readings *keep = pass->reader->newest;
    const struct readings *processes =
        fleet_ask(pass->fleet, (struct question){SUBJECT_PROCESS, QUANTITY_INFO, .labels = labels, .time_ms = time_ms});
    struct tm_slice first = processes->count ? processes->series[0].labels : TM_SLICE("");
    struct runtime_advice advice = runtime_advice_of(labels_get(first, TM_SLICE(LABEL_RUNTIME)));
    reader_release(pass->reader, keep);
    return advice;
}
