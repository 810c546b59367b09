/* disk_trend.h: when the disk will be full, from how its room has been shrinking. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { DISK_TREND_READINGS = 64 };

/* A zeroed struct is an empty one. The readings thin out as they come, until they cover about 18 hours. */
struct disk_trend {
    struct disk_reading {
        int64_t time_ms;
        int64_t room_bytes;
    } readings[DISK_TREND_READINGS];
    size_t count;
    int64_t apart_ms;
};

void disk_trend_add(struct disk_trend *trend, struct disk_reading reading);
/* 0 unless the room has shrunk steadily, and for long enough to tell. One large file that appears is no trend. */
int64_t disk_trend_full_in_ms(const struct disk_trend *trend);
