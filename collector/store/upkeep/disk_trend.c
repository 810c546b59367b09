#include "collector/store/upkeep/disk_trend.h"

#include "common/base/slice.h"

enum {
    LEAST_APART_MS = 1000,
    MOST_APART_MS = 1024 * LEAST_APART_MS,
    PERIODS = 3,
    SHORTEST_PERIOD = 3,    /* in readings */
    FURTHEST_FORECAST = 50, /* times as long as it has been watched */
};

void disk_trend_add(struct disk_trend *trend, struct disk_reading reading)
{
    struct disk_reading *readings = trend->readings;
    if (!trend->count || reading.room_bytes > readings[0].room_bytes)
        *trend = (struct disk_trend){.apart_ms = LEAST_APART_MS};
    else if (reading.time_ms - readings[trend->count - 1].time_ms < trend->apart_ms)
        return;
    if (trend->count == DISK_TREND_READINGS && trend->apart_ms < MOST_APART_MS) {
        trend->count /= 2;
        trend->apart_ms *= 2;
        for (size_t i = 0; i < trend->count; i++)
            readings[i] = readings[2 * i];
    } else if (trend->count == DISK_TREND_READINGS) {
        memmove(readings, readings + 1, --trend->count * sizeof *readings);
    }
    readings[trend->count++] = reading;
}

/* At the slowest rate among the last few periods of this length. */
static int64_t forecast(const struct disk_reading *last, size_t period)
{
    double slowest = 0; /* bytes a millisecond */
    const struct disk_reading *from = last;
    for (int i = 0; i < PERIODS; i++) {
        const struct disk_reading *to = from;
        from -= period;
        double rate = (double)(from->room_bytes - to->room_bytes) / (double)(to->time_ms - from->time_ms);
        slowest = i == 0 ? rate : TM_MIN(slowest, rate);
    }
    double furthest_ms = FURTHEST_FORECAST * (double)(last->time_ms - from->time_ms);
    return slowest > 0 && (double)last->room_bytes <= slowest * furthest_ms
               ? (int64_t)((double)last->room_bytes / slowest) + 1
               : 0;
}

int64_t disk_trend_full_in_ms(const struct disk_trend *trend)
{
    int64_t full_in_ms = 0;
    for (size_t period = SHORTEST_PERIOD; !full_in_ms && PERIODS * period < trend->count; period += period / 2)
        full_in_ms = forecast(&trend->readings[trend->count - 1], period);
    return full_in_ms;
}
