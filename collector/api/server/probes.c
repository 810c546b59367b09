/* The probes, which answer even when the query pool is full. */
#include "collector/api/server/routes.h"

#include "collector/store/store.h"

static enum tm_status say(struct api_call *call, const char *text)
{
    api_raw(call, "text/plain; charset=utf-8");
    tm_buffer_add_text(&call->out, text);
    return TM_OK;
}

static enum tm_status handle_healthy(struct api_call *call, struct tm_error *err)
{
    (void)err;
    return say(call, "Tidemark is healthy.\n");
}

static enum tm_status handle_ready(struct api_call *call, struct tm_error *err)
{
    if (store_ready(call->api->store, err) != TM_OK)
        return tm_wrap(err, TM_UNAVAILABLE, "pushes cannot be stored");
    return say(call, "Tidemark is ready.\n");
}

const struct route api_probe_routes[] = {
    {HTTP_GET, "/-/healthy", ROUTE_OPEN, handle_healthy, .runs_inline = true},
    {HTTP_GET, "/-/ready", ROUTE_OPEN, handle_ready, .runs_inline = true},
    {0},
};
