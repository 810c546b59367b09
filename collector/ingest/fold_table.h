/* fold_table.h: the members of folded series and the groups that they add up to. No locking, and no I/O. */
#pragma once

#include "collector/ingest/fold_rule.h"
#include "common/base/map.h"
#include "common/prom/sample.h"

struct fold_member {
    size_t group;
    struct tm_sample newest; /* after a staleness marker, its time and the value before it */
    bool ended;
};

struct fold_group {
    enum fold_operation operation;
    bool is_counter;
    bool has_value; /* as of the last fold_table_aggregate */
    double value;
    size_t live_members;
    bool is_stored; /* the store's newest sample of it is a value */

    /* A counter's value is the sum of these two. They are kept apart until we know whether the members are new, or only
     * new to us since a restart. */
    double first_values;
    double increases;
    bool resumed;
    bool looked_up;
    int64_t newest_ms;
};

/* A zeroed struct is an empty table. */
struct fold_table {
    struct tm_map member_labels;
    struct fold_member *members;
    size_t member_capacity;
    struct tm_map group_labels;
    struct fold_group *groups;
    size_t group_capacity;

    int64_t settled_ms; /* until then, a member seen for the first time may be one from before the restart */
    struct tm_buffer scratch;
};

/* False without memory. */
bool fold_table_add(struct fold_table *table, const struct fold_rule *rule, struct tm_slice labels,
                    struct tm_sample sample, int64_t now_ms);
/* Makes a counter go on from the value that was stored before the restart. */
void fold_group_resume(struct fold_group *group, double stored);
/* The groups that name this host have no value until a member has a new sample. */
void fold_table_forget_host(struct fold_table *table, struct tm_slice host);
/* Sets each group's has_value and value. */
void fold_table_aggregate(struct fold_table *table, int64_t now_ms);
/* Forgets members and groups that are gone, once they are half of the table. This renumbers the rest. */
void fold_table_compact(struct fold_table *table, int64_t now_ms);
void fold_table_free(struct fold_table *table);
