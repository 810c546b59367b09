/* A reporter's answer to the question in the reply to a push: where a leak's growth comes from. */
#include "collector/api/server/routes.h"
#include "collector/findings/examination.h"

static enum tm_status take_answer(struct api_call *call, struct tm_error *err)
{
    TM_TRY(examination_answer(call->api->findings, api_source(call), http_body(call->request), err));
    call->code = 204;
    return TM_OK;
}

const struct route api_why_routes[] = {
    {.methods = HTTP_POST, .path = "/api/v1/why", .access = ROUTE_WRITE, .handle = take_answer},
    {0},
};
