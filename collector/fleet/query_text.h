/* query_text.h: a question as PromQL, for one series of one dialect. All of it lives in the reader's arena. */
#pragma once

#include "collector/fleet/question.h"
#include "collector/history/reader.h"
#include "model/dialect.h"

/* Another exporter names a host by one of three labels, which takes a selector each: `node`, `instance`, `host`. */
struct selectors {
    const char *items[3];
    size_t count; /* 0: none of the dialect's series can match */
};

/* Exact for Tidemark's own series. For others they may take in more, so test what comes back. */
struct selectors query_text_selectors(struct reader *reader, const struct question *question,
                                      const struct dialect *dialect, const struct dialect_series *series);
/* Applies the question's `over` to a selector. */
const char *query_text_over(struct reader *reader, const struct question *question, const char *selector);
/* The same for each selector, joined into one query where PromQL and an engine's limit on length allow. */
struct selectors query_text_queries(struct reader *reader, const struct question *question, struct selectors selectors);
/* Applies its `rivals` and `combine` to an expression. */
const char *query_text_combine(struct reader *reader, const struct question *question, const char *expression);

/* How many of the first values fit into one query, within what engines take by default. At least one. */
size_t query_text_values_that_fit(struct any_of any_of);
