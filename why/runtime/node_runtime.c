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
    why_answer_add_note(context->answer,
                        "To find the JavaScript function, run: kill -USR1 %" PRId32 ". That opens Node's inspector on "
                        "127.0.0.1:9229, where anyone on the host can run code in the process.",
                        context->process->pid);
    why_answer_add_note(
        context->answer,
        "Forward the port with ssh -L 9229:127.0.0.1:9229 HOST, open chrome://inspect, and record "
        "Memory > Allocation sampling for a minute. The largest Self Size is the function. Take no heap "
        "snapshot: it can multiply the process's memory.");
    why_answer_add_note(context->answer, "Then close the port, in the console: process._debugEnd()");
    return (struct runtime_growth){0, RUNTIME_SEES_PART};
}

const struct runtime_kind node_runtime = {"node", sizeof(struct runtime_context), recognise, NULL, conclude, NULL};
