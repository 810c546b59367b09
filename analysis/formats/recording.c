#include "analysis/formats/recording.h"

#include "common/base/buffer.h"

#include <stdlib.h>

enum tm_status recording_add(struct recording *recording, int64_t time, double bytes, struct tm_error *err)
{
    if (!TM_RESERVE(recording->times, recording->times_capacity, recording->count + 1) ||
        !TM_RESERVE(recording->bytes, recording->bytes_capacity, recording->count + 1))
        return tm_fail_memory(err);
    recording->times[recording->count] = time;
    recording->bytes[recording->count++] = bytes;
    return TM_OK;
}

enum tm_status recording_add_site(struct recording *recording, struct tm_slice name, int64_t time, double bytes,
                                  struct tm_error *err)
{
    size_t site = tm_map_add(&recording->site_names, name);
    if (site == TM_MAP_NONE ||
        !TM_RESERVE(recording->site_samples, recording->site_sample_capacity, recording->site_sample_count + 1))
        return tm_fail_memory(err);
    recording->site_samples[recording->site_sample_count++] = (struct site_sample){site, time, bytes};
    return TM_OK;
}

void recording_free(struct recording *recording)
{
    free(recording->times);
    free(recording->bytes);
    free(recording->site_samples);
    tm_map_free(&recording->site_names);
    *recording = (struct recording){0};
}
