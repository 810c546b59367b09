/* relay.h: takes an application's own Prometheus text or OpenMetrics into a set of samples. */
#pragma once

#include "reporter/samples.h"

/* Adds all of it, or nothing if a line is wrong. Times in the text are dropped: a sample is as old as its reading.
 * A series that the set has already is a failure too, but costs no other. content_type may be empty. */
enum tm_status relay_text(struct tm_slice text, struct tm_slice content_type, struct samples *samples,
                          struct tm_error *err);
/* The same for one page of several. Its series get `address` as their job and instance, unless they have those. */
enum tm_status relay_page(struct tm_slice text, struct tm_slice content_type, struct tm_slice address,
                          struct samples *samples, struct tm_error *err);
