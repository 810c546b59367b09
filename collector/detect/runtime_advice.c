#include "collector/detect/runtime_advice.h"

static const struct {
    const char *runtime;
    struct runtime_advice advice;
} rows[] = {
    {"jvm",
     {"jcmd PID Thread.print",
      " A JVM needs room beyond its heap: keep -Xmx or -XX:MaxRAMPercentage well below the limit.", ""}},
    {"node", {"node inspect -p PID", " Keep Node's --max-old-space-size well below the limit.", ""}},
    {"python",
     {"py-spy dump --pid PID", "",
      " Python's collector writes to each object that it visits: call gc.freeze() before the fork."}},
    {"go", {"dlv attach PID", " Set GOMEMLIMIT a little below the limit, so that Go collects in time.", ""}},
    {"ruby",
     {"rbspy snapshot --pid PID", "", " In Ruby, call Process.warmup, or before 3.3 GC.compact, ahead of the fork."}},
    {"dotnet", {"dotnet-stack report -p PID", " Keep DOTNET_GCHeapHardLimit well below the limit.", ""}},
};

struct runtime_advice runtime_advice_for(struct pass *pass, struct tm_slice labels, int64_t time_ms)
{
    struct runtime_advice advice = {"gdb -p PID -batch -ex bt", "", ""};
    const struct readings *keep = pass->reader->newest;
    const struct readings *processes =
        fleet_ask(pass->fleet, (struct question){SUBJECT_PROCESS, QUANTITY_INFO, .labels = labels, .time_ms = time_ms});
    for (size_t i = 0; processes->count && i < TM_COUNT(rows); i++)
        if (tm_slice_is(labels_get(processes->series[0].labels, TM_SLICE(LABEL_RUNTIME)), rows[i].runtime))
            advice = rows[i].advice;
    reader_release(pass->reader, keep);
    return advice;
}
