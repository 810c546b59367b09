/* selection.h: the parameters with which the routes that read series say which, when and for how long, and a scan of
 * the local store over several selectors at once. */
#pragma once

#include "collector/api/server/api.h"
#include "collector/history/history.h"
#include "collector/store/scan.h"

/* What is left of --query-timeout, or the `timeout` parameter if that is less. */
enum tm_status selection_timeout(const struct api_call *call, int64_t *out_ms, struct tm_error *err);
/* From match[], start, end, limit and timeout. It borrows from the call. */
enum tm_status selection_search(struct api_call *call, struct history_search *search, struct tm_error *err);

/* The series that any match[] selects, or all without one: each once, in bytewise order of its packed labels. */
struct selection;

/* It lives in the call's arena, and must be closed before the call ends. */
enum tm_status selection_open(struct api_call *call, struct store_range range, struct selection **out,
                              struct tm_error *err);
void selection_close(struct selection *selection); /* Accepts NULL. */
/* A stream may last for as long as its client reads. Each of its parts gets the whole --query-timeout. */
void selection_start_part(struct selection *selection);

/* As store_scan_next and store_scan_points. */
enum tm_status selection_next(struct selection *selection, struct tm_slice *labels, struct tm_error *err);
enum tm_status selection_points(struct selection *selection, const struct store_hint *hint, struct tm_points *points,
                                struct tm_error *err);
/* For a series that is not from the store. */
enum tm_status selection_test(const struct selection *selection, struct tm_slice labels, bool *matches,
                              struct tm_error *err);
/* Whether samples may be missing from the series so far. */
bool selection_has_met_damage(const struct selection *selection);
