#include "model/workload.h"

#define GENERATED "bcdfghjklmnpqrstvwxz2456789"
#define DIGITS "0123456789"

enum {
    RANDOM_BYTES = 5,
    MAX_NAME_BYTES = 63, /* Kubernetes cuts what precedes the random part to fit this */
    MIN_HASH_BYTES = 6,
    MAX_HASH_BYTES = 10,
    MIN_SCHEDULE_DIGITS = 8, /* minutes since 1970; seconds in older versions */
    MAX_SCHEDULE_DIGITS = 10,
    MAX_ORDINAL_DIGITS = 4,
};

/* Drops the last dash and what follows it, if that is of this alphabet and length. */
static bool drop_suffix(struct tm_slice *name, const char *alphabet, size_t min_len, size_t max_len)
{
    size_t len = 0;
    while (len < name->len && name->ptr[name->len - 1 - len] && strchr(alphabet, name->ptr[name->len - 1 - len]))
        len++;
    if (len < min_len || len > max_len || len + 1 >= name->len || name->ptr[name->len - 1 - len] != '-')
        return false;
    name->len -= len + 1;
    return true;
}

struct tm_slice workload_of_pod(struct tm_slice pod)
{
    if (drop_suffix(&pod, GENERATED, RANDOM_BYTES, RANDOM_BYTES)) {
        if (!drop_suffix(&pod, GENERATED, MIN_HASH_BYTES, MAX_HASH_BYTES))
            drop_suffix(&pod, DIGITS, MIN_SCHEDULE_DIGITS, MAX_SCHEDULE_DIGITS);
    } else if (pod.len == MAX_NAME_BYTES) {
        /* The cut took the dash before the random part, and perhaps some or all of the hash. */
        pod.len -= RANDOM_BYTES;
        drop_suffix(&pod, GENERATED DIGITS, 0, MAX_HASH_BYTES);
    } else {
        drop_suffix(&pod, DIGITS, 1, MAX_ORDINAL_DIGITS);
    }
    return pod;
}
