#include "collector/fleet/label_index.h"

#include <stdlib.h>

#include "collector/fleet/dialect_rows.h"
#include "collector/fleet/query_text.h"

static void add_value(struct reader *reader, struct label_index *names, struct tm_slice value, unsigned dialect_bits)
{
    size_t count = names->values.count;
    if (!reader_check_memory(reader, TM_RESERVE(names->dialects, names->capacity, count + 1)))
        return;
    names->dialects[count] = 0;
    size_t at = tm_map_add(&names->values, value);
    if (reader_check_memory(reader, at != TM_MAP_NONE))
        names->dialects[at] |= dialect_bits;
}

bool label_index_has_enough(const struct label_index *names)
{
    return names->enough && names->values.count >= names->enough;
}

struct name_search {
    struct reader *reader;
    int64_t start_ms;
    unsigned dialect_bit;
    struct label_index *names;
};

static void add_values(const struct name_search *search, const char *label, const char *selector, bool is_address)
{
    size_t count, enough = search->names->enough;
    if (label_index_has_enough(search->names))
        return;
    const struct tm_slice *values =
        reader_label_values(search->reader, label, selector, search->start_ms, is_address ? 0 : enough, &count);
    for (size_t i = 0; i < count; i++)
        add_value(search->reader, search->names, is_address ? dialect_without_port(values[i]) : values[i],
                  search->dialect_bit);
}

static void add_from_row(const struct name_search *search, struct question question, const char *label,
                         const struct dialect *dialect, const struct dialect_series *row)
{
    bool is_their_host = dialect->labels && !dialect->runs_elsewhere && strcmp(label, LABEL_HOST) == 0;
    const char *name = dialect->labels ? dialect_their_label(dialect, tm_slice_of(label)) : label;
    /* Asking for any host at all gives one selector for each of the labels that can name it. */
    static const char *const host_labels[] = {DIALECT_NODE, DIALECT_INSTANCE, LABEL_HOST};
    const struct matcher any_host = {.name = TM_SLICE(LABEL_HOST), .value = TM_SLICE(".+"), .op = MATCH_REGEX};
    if (is_their_host && !labels_get(question.labels, TM_SLICE(LABEL_HOST)).len)
        question.match = (struct selector){&any_host, 1};
    struct selectors selectors = query_text_selectors(search->reader, &question, dialect, row);
    for (size_t i = 0; i < selectors.count; i++) {
        if (is_their_host)
            add_values(search, host_labels[i], selectors.items[i], strcmp(host_labels[i], DIALECT_INSTANCE) == 0);
        else if (name)
            add_values(search, name, selectors.items[i], false);
    }
}

void label_index_read(struct fleet *fleet, struct question question, const char *label, int64_t start_ms,
                      unsigned asked, struct label_index *names)
{
    question.window_ms = fleet->reader.now_ms - TM_MAX(start_ms, 0);
    question.any_of = (struct any_of){0};
    for (size_t d = 0; dialects[d]; d++) {
        struct name_search search = {&fleet->reader, start_ms, 1U << d, names};
        struct dialect_rows given =
            asked & search.dialect_bit ? dialect_rows_find(fleet, &question, dialects[d]) : (struct dialect_rows){0};
        for (size_t i = 0; i < given.count; i++)
            add_from_row(&search, question, label, dialects[d], given.rows[i]);
    }
}

void label_index_free(struct label_index *names)
{
    tm_map_free(&names->values);
    free(names->dialects);
    *names = (struct label_index){0};
}
