/* fleet.h: what the routes about hosts, programs and findings share. */
#pragma once

#include "collector/api/server/api.h"
#include "collector/findings/finding.h"
#include "collector/history/reader.h"

/* For the call's time and deadline. The caller closes it with the second, which passes on its warnings. */
struct reader fleet_reader(const struct api_call *call);
enum tm_status fleet_close(struct api_call *call, struct reader *reader, struct tm_error *err);
/* Packed labels, from those of the parameters `host` and `program` that are given. */
struct tm_slice fleet_filter(const struct api_call *call, struct reader *reader);
/* Those that are open and not muted, in the call's arena. */
enum tm_status fleet_open_findings(struct api_call *call, struct finding_list *out, struct tm_error *err);
/* The parameter `window`: how far back growth is measured. */
enum tm_status fleet_window(const struct api_call *call, int64_t *out_ms, struct tm_error *err);

/* How each program's anonymous memory on each host changed between two times. A program that started within them
 * begins at 0, and one that ended ends at 0; but where the host's own history starts or ends, its programs do too. */
struct program_change {
    struct tm_slice labels;
    double start_bytes, end_bytes;
};

/* From start_ms to the reader's time, and valid while its tables are. `filter` is packed labels. */
struct program_change *fleet_changes(struct reader *reader, struct tm_slice filter, int64_t start_ms, size_t *count);
