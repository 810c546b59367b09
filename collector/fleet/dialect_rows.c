#include "collector/fleet/dialect_rows.h"

#include "common/text/units.h"

/* The names are listed for this much longer than asked, so that the next questions can use the same list. */
#define NAMES_MARGIN_MS TM_DAYS(35)

bool dialect_rows_exist(struct fleet *fleet, const char *metric, int64_t start_ms)
{
    struct reader *reader = &fleet->reader;
    if (!fleet->knows_metrics || start_ms < fleet->metrics_since_ms) {
        size_t count;
        fleet->metrics_since_ms = start_ms > NAMES_MARGIN_MS ? start_ms - NAMES_MARGIN_MS : INT64_MIN;
        const struct tm_slice *names =
            reader_label_values(reader, LABEL_METRIC_NAME, NULL, fleet->metrics_since_ms, 0, &count);
        for (size_t i = 0; i < count; i++)
            reader_check_memory(reader, tm_map_add(&fleet->metrics, names[i]) != TM_MAP_NONE);
        fleet->knows_metrics = reader->status == TM_OK;
    }
    return tm_map_find(&fleet->metrics, tm_slice_of(metric)) != TM_MAP_NONE;
}

struct history_request dialect_rows_request(const struct fleet *fleet, const struct question *question)
{
    int64_t end_ms = question->time_ms ? TM_MIN(question->time_ms, fleet->reader.now_ms) : fleet->reader.now_ms;
    if (!question->steps)
        return (struct history_request){.start_ms = end_ms, .end_ms = end_ms};
    end_ms -= question->ends_at_time ? 0 : end_ms % question->step_ms;
    return (struct history_request){
        .start_ms = end_ms - (question->steps - 1) * question->step_ms, .end_ms = end_ms, .step_ms = question->step_ms};
}

struct dialect_rows dialect_rows_find(struct fleet *fleet, const struct question *question,
                                      const struct dialect *dialect)
{
    struct dialect_rows found = {.dialect = dialect};
    if (question->only_foreign && dialect == &dialect_tidemark)
        return found;
    int64_t start_ms = dialect_rows_request(fleet, question).start_ms - question->window_ms - TM_LOOKBACK_MS;
    for (enum quantity quantity = question->quantity; quantity; quantity = quantity_rows[quantity].stand_in) {
        size_t before = found.count;
        for (const struct dialect_series *row = dialect->series; row->quantity; row++)
            if (dialect_gives(dialect, row, question->subject, quantity) && found.count < TM_COUNT(found.rows) &&
                dialect_rows_exist(fleet, dialect_metric(row), start_ms))
                found.rows[found.count++] = row;
        if (!question->or_stand_in || (found.count > before && !quantity_rows[quantity].may_be_hidden))
            break;
    }
    return found;
}
