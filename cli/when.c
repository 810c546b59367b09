#include "cli/when.h"

#include "common/base/clock.h"
#include "common/text/units.h"

enum tm_status when_parse(const char *text, int64_t *out_ms, struct tm_error *err)
{
    struct tm_slice rest = tm_slice_trim(tm_slice_of(text ? text : "now"));
    int64_t ago_ms = 0;
    if (tm_slice_ends_with(rest, "ago")) {
        rest.len -= strlen("ago");
        TM_TRY(tm_parse_duration(rest, &ago_ms, err));
    } else if (!tm_slice_is_ignoring_case(rest, "now")) {
        return tm_parse_time(rest, out_ms, err);
    }
    *out_ms = tm_wall_ms(NULL) - ago_ms;
    return TM_OK;
}

enum tm_status when_check(const char *text, struct tm_error *err)
{
    int64_t time_ms;
    return when_parse(text, &time_ms, err);
}
