/* Node.js. V8's heap has no layout that lasts from one version to the next, and its sampler is reached only through
 * the inspector, a port through which anyone on the host can run code in the process. That is for a person to open. */
#include "why/runtime/runtime_kind.h"

#include <inttypes.h>

static bool recognise(void *state, const struct runtime_context *context)
{
    uint64_t address = 0;
    modules_look_up(context->modules, (const char *[]){"node_module_register"}, 1, &address);
    *(struct runtime_context *)state = *context;
    return address != 0;
}

static struct runtime_growth conclude(void *state, struct slope memory)
{
    const struct runtime_context *context = state;
    if (!memory.steady)
        return (struct runtime_growth){0, RUNTIME_SEES_PART};
    struct why_answer *answer = context->answer;
    why_answer_add_note(
        answer,
        "To find the JavaScript function, run `node inspect -p %" PRId32 "` and enter these lines, "
        "with a minute after the first. Until the last, anyone on the host can run code in the process, "
        "through port 9229. Take no heap snapshot: it can multiply the process's memory.",
        context->process->pid);
    why_answer_add_note(answer, "  HeapProfiler.startSampling()");
    why_answer_add_note(answer, "  all = n => [[n.selfSize, n.callFrame.functionName, n.callFrame.url + ':' + "
                                "(n.callFrame.lineNumber + 1)], ...n.children.flatMap(all)]");
    why_answer_add_note(answer, "  HeapProfiler.collectGarbage().then(() => HeapProfiler.stopSampling()).then(r => "
                                "all(r.profile.head).sort((a, b) => b[0] - a[0]).slice(0, 5).join(' | '))");
    why_answer_add_note(answer, "  exec process._debugEnd()");
    why_answer_add_note(answer,
                        "That prints the bytes that stayed, by function. One that was inlined shows as its caller.");
    return (struct runtime_growth){0, RUNTIME_SEES_PART};
}

const struct runtime_kind node_runtime = {"node", sizeof(struct runtime_context), recognise, NULL, conclude, NULL};
