/* fleet.h: answers questions from history, in every dialect that it holds. Where a host has a reporter, other
 * exporters count only for what the reporter does not give.
 *
 * Answers live until reader_release() or fleet_close(), and failure sticks, as reader.h says.
 * Threads: one at a time. */
#pragma once

#include "analysis/points.h"
#include "collector/fleet/question.h"
#include "collector/fleet/view.h"

/* Returns the reader's status. */
enum tm_status fleet_close(struct fleet *fleet, struct tm_error *err);

struct readings *fleet_ask(struct fleet *fleet, struct question question);

/* The latest value of each subject that has these labels, and of the first of them. */
struct readings *fleet_now(struct fleet *fleet, enum subject subject, enum quantity quantity, struct tm_slice labels);
double fleet_value(struct fleet *fleet, enum subject subject, enum quantity quantity, struct tm_slice labels);
/* The samples of the last span_ms, of the one subject with just these labels. */
struct tm_points fleet_samples(struct fleet *fleet, enum subject subject, enum quantity quantity,
                               struct tm_slice labels, int64_t span_ms);

/* PromQL for a chart of the answer, in the dialect that gives it. In the reader's arena. */
const char *fleet_expression(struct fleet *fleet, struct question question);
