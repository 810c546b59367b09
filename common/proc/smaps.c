#include "common/proc/smaps.h"

bool proc_parse_rollup(struct tm_slice text, struct proc_rollup *out)
{
    static const char *const names[] = {"Pss", "Private_Dirty", "Pss_Anon"};
    uint64_t bytes[TM_COUNT(names)];
    proc_parse_fields(text, names, TM_COUNT(names), bytes);
    *out = (struct proc_rollup){
        .proportional_bytes = bytes[0], .private_bytes = bytes[1], .proportional_anonymous_bytes = bytes[2]};
    return bytes[0] != PROC_ABSENT && bytes[1] != PROC_ABSENT;
}
