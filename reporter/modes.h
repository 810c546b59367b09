/* modes.h: the three things that the program does. The config is borrowed. TM_INVALID is a fault in the config. */
#pragma once

#include "common/base/clock.h"
#include "reporter/config.h"

/* Samples and pushes until SIGTERM or SIGINT. Call it before any thread is started. */
enum tm_status reporter_run(const struct reporter_config *config, const struct tm_clock *clock, struct tm_error *err);
/* --once */
enum tm_status reporter_print_once(const struct reporter_config *config, struct tm_error *err);
/* --check */
enum tm_status reporter_check(const struct reporter_config *config, struct tm_error *err);

struct sampler;
struct samples;

/* One pass that waits for every relay and probe. */
enum tm_status reporter_sample_once(struct sampler *sampler, struct samples *samples, struct tm_error *err);
