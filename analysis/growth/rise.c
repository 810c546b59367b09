#include "analysis/growth/rise.h"

#include <math.h>

#include "common/base/slice.h"

/* Shares of the size. Less than the first is no growth. Healthy heaps creep by up to the second after they warm up. */
#define LEAST_SHARE 0.02
#define CREEP_SHARE 0.08
/* Shares of the rise. */
#define LARGEST_JUMP 0.55
#define LEAST_QUARTER 0.1
#define SMOOTH_SCATTER 0.03
/* A rise is this many times the floor's own falls. */
#define CLEARANCE 3.0
/* A curve slows if it ends with less than this share of its first slope. */
#define SLOWING_SHARE 0.85

/* The floor is read at even times. The last eighth is left out, since it may yet be given back. */
enum { POINTS = 32, TRUSTED_POINTS = 28 };

static void read_points(const struct growth_floor *floor, double start_ms, double values[TRUSTED_POINTS])
{
    for (int i = 0; i < TRUSTED_POINTS; i++)
        values[i] = growth_floor_at(floor, start_ms + (floor->end_ms - start_ms) * i / POINTS);
}

/* Neighbouring points are not independent, so the interval comes from the slopes of four separate parts. */
static double slope_margin(const double *values, int first, double slope)
{
    enum { PARTS = 4 };
    const double student_t = 3.18; /* 95%, three degrees of freedom */
    double squares = 0;
    for (int part = 0, length = TRUSTED_POINTS - 1 - first; part < PARTS; part++) {
        int from = first + length * part / PARTS, to = first + length * (part + 1) / PARTS;
        squares += pow((values[to] - values[from]) / (to - from) - slope, 2);
    }
    return student_t * sqrt(squares / (PARTS - 1) / PARTS);
}

struct growth_line growth_line_fit(const struct growth_floor *floor, double start_ms)
{
    double values[TRUSTED_POINTS], step_ms = (floor->end_ms - start_ms) / POINTS;
    double most_explained = -1, slope = 0, at_knee = 0;
    int best_knee = 0;
    read_points(floor, start_ms, values);
    for (int knee = 0; knee <= POINTS / 3; knee++) {
        double x_sum = 0, y_sum = 0, xx = 0, xy = 0;
        for (int i = 0; i < TRUSTED_POINTS; i++) {
            double x = TM_MAX(i - knee, 0), y = values[i] - values[0];
            x_sum += x;
            y_sum += y;
            xx += x * x;
            xy += x * y;
        }
        xx -= x_sum * x_sum / TRUSTED_POINTS;
        xy -= x_sum * y_sum / TRUSTED_POINTS;
        if (xy * xy / xx > most_explained) {
            most_explained = xy * xy / xx;
            best_knee = knee;
            slope = xy / xx;
            at_knee = values[0] + (y_sum - slope * x_sum) / TRUSTED_POINTS;
        }
    }
    return (struct growth_line){start_ms + best_knee * step_ms, at_knee, slope / step_ms,
                                slope_margin(values, best_knee, slope) / step_ms};
}

/* Least squares on x and on x squared, both centred so that they are fitted apart. The first point is left out: it
 * may be from before the program had loaded. */
struct growth_curve growth_curve_fit(const struct growth_floor *floor, double start_ms)
{
    enum { COUNT = TRUSTED_POINTS - 1 };
    double values[TRUSTED_POINTS], sum = 0, yy = 0, xx = 0, xy = 0, qq = 0, qy = 0;
    read_points(floor, start_ms, values);
    for (int i = 0; i < COUNT; i++) {
        double x = i - (COUNT - 1) / 2.0, q = x * x - (COUNT * COUNT - 1) / 12.0, y = values[i + 1] - values[1];
        sum += y;
        yy += y * y;
        xx += x * x;
        xy += x * y;
        qq += q * q;
        qy += q * y;
    }
    double slope = xy / xx, bend = qy / qq * (COUNT - 1);
    double off_line = yy - sum * sum / COUNT - slope * xy, explained = qy * qy / qq;
    bool slower = slope + bend < SLOWING_SHARE * (slope - bend);
    double span_ms = (floor->end_ms - start_ms) * (COUNT - 1) / POINTS;
    return (struct growth_curve){
        .is_smooth = sqrt(fmax(off_line - explained, 0) / COUNT) < SMOOTH_SCATTER * slope * (COUNT - 1),
        .slows = slower && explained > 0.4 * off_line,
        .levels = slower && explained > 0.7 * off_line,
        .fade_ms = slower && slope + bend > 0 ? span_ms / log((slope - bend) / (slope + bend)) : 0,
    };
}

/* A leak that comes in bursts pauses too, so a pause is measured against the earlier ones. */
static bool has_stopped(const struct growth_floor *floor, const struct growth_rise *rise)
{
    double longest_ms = 0, last_step_ms = NAN, level = rise->from;
    for (size_t i = rise->first; i < floor->count; i++) {
        if (floor->held[i] < level + (rise->to - rise->from) / POINTS)
            continue;
        longest_ms = fmax(longest_ms, (double)floor->blocks[i].start_ms - last_step_ms);
        last_step_ms = (double)floor->blocks[i].start_ms;
        level = floor->held[i];
    }
    return floor->end_ms - last_step_ms > 3 * longest_ms;
}

/* The latest third gained little, against the slower of the two before it. */
static bool is_fading(const struct growth_floor *floor, double onset_ms)
{
    double values[TRUSTED_POINTS];
    read_points(floor, onset_ms, values);
    return values[27] - values[19] < fmin(values[19] - values[11], values[11] - values[3]) / 4;
}

bool growth_rise_can_be_large(const struct growth_floor *floor, size_t first, double least)
{
    double now = floor->held[floor->count - 1];
    return now - floor->held[first] >= fmax(least, LEAST_SHARE * now);
}

static bool is_large(const struct growth_floor *floor, const struct growth_rise *rise, double least)
{
    double gain = rise->to - rise->from, whole_gain = rise->to - floor->held[0];
    return gain >= fmax(least, LEAST_SHARE * rise->to) && gain >= fmin(CREEP_SHARE * rise->to, whole_gain / 4);
}

bool growth_rise_measure(const struct growth_floor *floor, size_t first, double least, struct growth_rise *out)
{
    double start_ms = (double)floor->blocks[first].start_ms, span_ms = floor->end_ms - start_ms;
    double level = floor->held[first], least_step = INFINITY, largest_step = 0;
    size_t quarters[4] = {first};
    for (int i = 1; i < 4; i++) {
        double step = growth_floor_at(floor, start_ms + span_ms * i / 4) - level;
        quarters[i] = growth_floor_block_at(floor, start_ms + span_ms * i / 4);
        if (step <= 0 || quarters[i] == quarters[i - 1])
            return false;
        least_step = fmin(least_step, step);
        largest_step = fmax(largest_step, step);
        level += step;
    }
    *out = (struct growth_rise){.first = first, .span_ms = span_ms, .from = floor->held[first], .to = level};
    double gain = out->to - out->from;
    if (!is_large(floor, out, least) ||
        fmax(largest_step, growth_floor_largest_jump(floor, first, quarters[3])) > LARGEST_JUMP * gain ||
        has_stopped(floor, out) ||
        gain < CLEARANCE * growth_swings_of(floor->blocks + first, floor->count - first, span_ms / 4).largest_fall)
        return false;

    out->line = growth_line_fit(floor, start_ms);
    out->curve = growth_curve_fit(floor, out->line.onset_ms);
    out->scatter = growth_floor_scatter(floor, first, quarters[3]);
    /* A few steps are noticed just after the latest, so they seem more frequent than they are. */
    double step = growth_floor_largest_jump(floor, first, quarters[3]) - 2 * out->scatter;
    if (!out->curve.is_smooth && step > 0)
        out->line.per_ms *= 1 - fmin(step / gain, LARGEST_JUMP) / 2;
    out->is_even = least_step >= LEAST_QUARTER * gain;
    out->outgrew_peaks = out->to > growth_peak_of(floor->blocks + first, quarters[2] - first);
    return !is_fading(floor, out->line.onset_ms);
}
