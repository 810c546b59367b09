/* promtext_syntax.h: the grammar of a series, shared by the files behind promtext.h. */
#pragma once

#include "common/prom/series.h"

/* Takes a quoted text from the front; *out is what lies between the quotes, escapes and all. */
bool promtext_take_quoted(struct tm_slice *rest, struct tm_slice *out);
/* Takes name{labels} from the front and checks it. The draft gets its labels with their escapes undone into
 * `unescaped`, which the caller frees. */
enum tm_status promtext_take_series(struct tm_slice *rest, struct series_draft *draft, struct tm_buffer *unescaped,
                                    struct tm_error *err);
/* Fails with "expected WHAT, found ...", quoting the front of rest. */
void promtext_expected(struct tm_error *err, const char *what, struct tm_slice rest);
#define promtext_fail(err, what, rest) (promtext_expected((err), (what), (rest)), TM_INVALID)
