#include "analysis/trend/curve.h"

#include "common/base/slice.h"

#include <math.h>

void curve_from_series(struct trend_series series, struct curve *out)
{
    double first_ms = (double)series.times_ms[0], span_ms = (double)series.times_ms[series.count - 1] - first_ms;
    *out = (struct curve){.count = TM_MIN(series.count, (size_t)CURVE_CELLS), .start_ms = first_ms};
    out->cell_ms = span_ms / (double)(out->count - 1);

    size_t cell = 0;
    double cells_per_ms = 1 / out->cell_ms;
    out->bytes[0] = series.bytes[0];
    for (size_t i = 1; i < series.count; i++) {
        size_t next = (size_t)(int64_t)(((double)series.times_ms[i] - first_ms) * cells_per_ms + 0.5);
        if (next == cell) {
            out->bytes[cell] = TM_MIN(out->bytes[cell], series.bytes[i]);
            continue;
        }
        for (size_t between = cell + 1; between < next; between++)
            out->bytes[between] = out->bytes[cell] + (series.bytes[i] - out->bytes[cell]) * (double)(between - cell) /
                                                         (double)(next - cell);
        out->longest_gap = TM_MAX(out->longest_gap, next - cell - 1);
        out->bytes[next] = series.bytes[i];
        cell = next;
    }
}

void curve_floor(const struct curve *curve, size_t hold, struct curve *out)
{
    *out = *curve;
    out->count -= hold;
    for (size_t ahead = 1; ahead <= hold; ahead++)
        for (size_t i = 0; i < out->count; i++)
            out->bytes[i] = TM_MIN(out->bytes[i], curve->bytes[i + ahead]);
}

/* Compares the curve's changes with its changes one lag later, so that a trend drops out and a step counts once. The
 * period is the lag that fits far better than the shorter lags do on average. */
size_t curve_period(const struct curve *curve)
{
    enum { REACH = 3, SHORTEST = 6 };
    double changes[CURVE_CELLS], mismatch_sum = 0, best = 0.6;
    size_t count = curve->count > REACH ? curve->count - REACH : 0, period = 0;
    for (size_t i = 0; i < count; i++)
        changes[i] = curve->bytes[i + REACH] - curve->bytes[i];

    for (size_t lag = 1; lag <= count / 2; lag++) {
        double mismatch = 0;
        /* The first eighth is left out, as warm-up would drown the rest. */
        for (size_t i = count / 8; i + lag < count; i++)
            mismatch += fabs(changes[i + lag] - changes[i]);
        size_t pairs = count - lag - count / 8;
        mismatch /= (double)pairs;
        mismatch_sum += mismatch;
        double score = mismatch * (double)lag / mismatch_sum;
        if (lag >= SHORTEST && score < best) {
            best = score;
            period = lag;
        } else if (period && score > 1) {
            break; /* further dips are multiples */
        }
    }
    return period;
}

void curve_average(const struct curve *curve, size_t width, struct curve *out)
{
    *out = *curve;
    out->count -= width - 1;
    out->start_ms += curve->cell_ms * (double)(width - 1) / 2;
    for (size_t i = 0; i < out->count; i++) {
        double sum = 0;
        for (size_t j = i; j < i + width; j++)
            sum += curve->bytes[j];
        out->bytes[i] = sum / (double)width;
    }
}

struct curve_line curve_fit_knee(const struct curve *curve, size_t first, size_t knee, size_t last)
{
    double count = (double)(last - first + 1), base = curve->bytes[first];
    double x_sum = 0, y_sum = 0, xx = 0, xy = 0, yy = 0;
    for (size_t i = first; i <= last; i++) {
        double x = (int)TM_MAX(i, knee), y = curve->bytes[i] - base;
        x_sum += x;
        y_sum += y;
        xx += x * x;
        xy += x * y;
        yy += y * y;
    }
    xx -= x_sum * x_sum / count;
    xy -= x_sum * y_sum / count;
    yy -= y_sum * y_sum / count;
    double slope = xx > 0 ? xy / xx : 0;
    return (struct curve_line){base + (y_sum - slope * x_sum) / count, slope, fmax(yy - slope * xy, 0)};
}

struct curve_line curve_fit(const struct curve *curve, size_t first, size_t last)
{
    return curve_fit_knee(curve, first, first, last);
}

double curve_largest_fall(const struct curve *curve, size_t first, size_t last)
{
    double highest = curve->bytes[first], fall = 0;
    for (size_t i = first; i <= last; i++) {
        highest = TM_MAX(highest, curve->bytes[i]);
        fall = TM_MAX(fall, highest - curve->bytes[i]);
    }
    return fall;
}

double curve_highest(const struct curve *curve, size_t first, size_t last)
{
    double highest = curve->bytes[first];
    for (size_t i = first; i <= last; i++)
        highest = TM_MAX(highest, curve->bytes[i]);
    return highest;
}
