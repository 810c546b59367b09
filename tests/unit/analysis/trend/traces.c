/* Time runs from 0 to 1 here, and sizes are shares of the process's settled size. */
#include "tests/unit/analysis/trend/traces.h"

#include <math.h>
#include <stdlib.h>

struct model {
    enum trace_kind kind;
    double growth;              /* leaked over the whole trace, or over one run */
    double warmup, warmup_time; /* missing at the start, and its time constant */
    double event, event_size;   /* when a step, a full cache, an onset or a fix comes */
    double repeats;             /* of steps, bursts or runs */
    double tooth, teeth, spike, spikes, wave, waves, phase;
};

static double between(unsigned short state[3], double low, double high)
{
    return low + (high - low) * erand48(state);
}

static double log_between(unsigned short state[3], double low, double high)
{
    return exp(between(state, log(low), log(high)));
}

static double sometimes(unsigned short state[3], double chance, double low, double high)
{
    return erand48(state) < chance ? between(state, low, high) : 0;
}

static struct model choose_model(enum trace_kind kind, unsigned short state[3])
{
    struct model model = {.kind = kind};
    bool restarts = kind == TRACE_HEALTHY_RESTARTS || kind == TRACE_LEAK_WITH_RESTARTS;
    model.warmup = sometimes(state, restarts || kind == TRACE_WARMUP || kind == TRACE_LEAK_FIXED ? 1 : 0.4, 0.35, 0.7);
    model.warmup_time =
        kind == TRACE_WARMUP ? between(state, 0.04, 0.13) : between(state, 0.003, restarts ? 0.012 : 0.03);
    model.event = kind == TRACE_CACHE_FILL    ? between(state, 0.2, 0.45)
                  : kind == TRACE_SINGLE_STEP ? between(state, 0.2, 0.85)
                                              : between(state, 0.4, 0.6);
    model.event_size = between(state, 0.15, 1.2);
    model.repeats = restarts ? between(state, 2.3, 6.5) : between(state, kind == TRACE_BURSTY_LEAK ? 3 : 6, 14);
    model.tooth = sometimes(state, 0.35, 0.05, 0.5);
    model.teeth = between(state, restarts ? 40 : 10, 80);
    model.spike = sometimes(state, 0.3, 0.2, 1.2);
    model.spikes = between(state, 5, 14);
    model.wave = sometimes(state, 0.35, 0.03, restarts ? 0.15 : 0.4);
    model.waves = between(state, 3, 12);
    model.phase = erand48(state);
    model.growth = fmax(log_between(state, restarts ? 0.2 : 0.06, 1.5), model.wave + model.tooth / 2);
    return model;
}

static double fraction(double value)
{
    return value - floor(value);
}

/* Memory that is kept at a time, for a process of that age. */
static double kept(const struct model *model, double time, double age)
{
    double cycles = time * model->repeats + model->phase;
    switch (model->kind) {
    case TRACE_CACHE_FILL:
        return 3 * model->event_size * fmin(time / model->event, 1);
    case TRACE_SINGLE_STEP:
        return time > model->event ? model->event_size : 0;
    case TRACE_LEAK_FIXED:
        return time < model->event ? model->growth * time : 0;
    case TRACE_STEADY_LEAK:
        return model->growth * time;
    case TRACE_STEPWISE_LEAK:
        return model->growth * floor(cycles + 0.25 * sin(cycles * 2)) / model->repeats;
    case TRACE_BURSTY_LEAK:
        return model->growth * (floor(cycles) + fmin(fraction(cycles) * 3, 1)) / model->repeats;
    case TRACE_LATE_LEAK:
        return model->growth * fmax(time - model->event, 0);
    case TRACE_LEAK_WITH_RESTARTS:
        return model->growth * age * model->repeats;
    default:
        return 0;
    }
}

static double size_at(const struct model *model, double time)
{
    double age = time;
    if (model->kind == TRACE_HEALTHY_RESTARTS || model->kind == TRACE_LEAK_WITH_RESTARTS)
        age = fraction(time * model->repeats) / model->repeats;
    if (model->kind == TRACE_LEAK_FIXED && time >= model->event)
        age = time - model->event;

    double spikes = time * model->spikes + model->phase;
    return 1 - model->warmup * exp(-age / model->warmup_time) + kept(model, time, age) +
           model->tooth * fraction(age * model->teeth) +
           (fraction(spikes) < 0.2 ? model->spike * (1 + 0.4 * sin(floor(spikes))) : 0) +
           model->wave * (1 + sin(2 * M_PI * (time * model->waves + model->phase))) / 2;
}

void trace_generate(enum trace_kind kind, unsigned seed, struct trace *out)
{
    unsigned short state[3] = {(unsigned short)seed, (unsigned short)(seed * 40503U), (unsigned short)kind};
    for (int i = 0; i < 4; i++)
        erand48(state); /* neighbouring seeds start alike */
    struct model model = choose_model(kind, state);
    double seconds = log_between(state, 1200, 14 * 86400), size = log_between(state, 2e7, 4e9);
    double noise = log_between(state, 0.0003, 0.012), wander = 0;
    double gap = erand48(state), gap_length = sometimes(state, 0.4, 0.01, 0.06);
    size_t steps = (size_t)between(state, 300, TRACE_MAX_SAMPLES), count = 0;

    for (size_t i = 0; i < steps; i++) {
        double time = (double)i / (double)steps;
        wander = 0.9 * wander + between(state, -noise, noise);
        if (time > gap && time < gap + gap_length)
            continue;
        out->times_ms[count] = 1700000000000 + (int64_t)(time * seconds * 1000);
        out->bytes[count++] = 4096 * floor(size * (size_at(&model, time) + wander) / 4096);
    }
    out->series = (struct trend_series){out->times_ms, out->bytes, count};
    double runs = kind == TRACE_LEAK_WITH_RESTARTS ? model.repeats : 1;
    out->bytes_per_second = kind >= TRACE_STEADY_LEAK ? model.growth * runs * size / seconds : 0;
}
