/* Whatever a reporter answers is either refused, or fit to be a member of a finding's evidence. */
#include <jansson.h>
#include <stdlib.h>

#include "collector/findings/posted_why.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct posted_why answer;
    struct tm_error err;
    if (posted_why_parse((struct tm_slice){(const char *)data, size}, TM_SLICE("db1"), &answer, &err) == TM_OK) {
        struct tm_buffer evidence = {0};
        tm_buffer_printf(&evidence, "{%s}", tm_buffer_text(&answer.member));
        json_t *parsed = json_loads(tm_buffer_text(&evidence), 0, NULL);
        if (json_object_size(parsed) != 1)
            abort();
        json_decref(parsed);
        tm_buffer_free(&evidence);
    }
    posted_why_free(&answer);
    return 0;
}
