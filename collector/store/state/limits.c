#include "collector/store/state/limits.h"

#include "collector/store/state/settings.h"

#define GRACE_MS TM_DAYS(1)
#define SETTING_GRACE "grace_left_ms"

enum { NOT_REMEMBERED = -1 };

struct limit_names {
    const char *wanted;
    const char *enforced;
};

static const struct limit_names retention_names = {"retention_ms", "enforced_retention_ms"};
static const struct limit_names size_names = {"max_bytes", "enforced_max_bytes"};

struct limit_request {
    int64_t value;
    bool is_default;
    int64_t in_use; /* how much of it the file takes up */
};

static enum tm_status load_one(struct store_limit *limit, struct limit_names names, struct limit_request request,
                               int64_t *grace_left_ms, sqlite3 *sql, struct tm_error *err)
{
    int64_t remembered = NOT_REMEMBERED;
    TM_TRY(setting_get(sql, names.wanted, &remembered, err));
    int64_t wanted = request.is_default && remembered != NOT_REMEMBERED ? remembered : request.value;
    /* A file goes past its limit by up to an eighth in the usual course. Further than that, it had a larger one. */
    int64_t enforced = request.in_use - request.in_use / 9 > wanted ? 0 : wanted;
    TM_TRY(setting_get(sql, names.enforced, &enforced, err));
    limit->wanted = wanted;
    limit->enforced = wanted && enforced ? TM_MAX(wanted, enforced) : 0;
    if (wanted != remembered && limit->enforced != wanted)
        *grace_left_ms = GRACE_MS;
    return TM_OK;
}

enum tm_status limits_load(struct limits *limits, const struct store_options *options, struct limits_evidence evidence,
                           sqlite3 *sql, struct tm_error *err)
{
    int64_t grace_left_ms = 0;
    TM_TRY(setting_get(sql, SETTING_GRACE, &grace_left_ms, err));
    struct limit_request retention = {options->retention_ms, options->is_default_retention, evidence.age_ms};
    struct limit_request size = {options->max_bytes, options->is_default_max_bytes, evidence.bytes};
    TM_TRY(load_one(&limits->retention_ms, retention_names, retention, &grace_left_ms, sql, err));
    TM_TRY(load_one(&limits->max_bytes, size_names, size, &grace_left_ms, sql, err));
    bool has_shrunk = limits->retention_ms.enforced != limits->retention_ms.wanted ||
                      limits->max_bytes.enforced != limits->max_bytes.wanted;
    limits->grace_left_ms = has_shrunk && !options->trim_now ? grace_left_ms : 0;
    limits_tick(limits, 0);
    return TM_OK;
}

static enum tm_status save_one(const struct store_limit *limit, struct limit_names names, sqlite3 *sql,
                               struct tm_error *err)
{
    TM_TRY(setting_put(sql, names.wanted, limit->wanted, err));
    return setting_put(sql, names.enforced, limit->enforced, err);
}

enum tm_status limits_save(const struct limits *limits, sqlite3 *sql, struct tm_error *err)
{
    TM_TRY(save_one(&limits->retention_ms, retention_names, sql, err));
    TM_TRY(save_one(&limits->max_bytes, size_names, sql, err));
    return setting_put(sql, SETTING_GRACE, limits->grace_left_ms, err);
}

void limits_tick(struct limits *limits, int64_t elapsed_ms)
{
    limits->grace_left_ms = TM_MAX(limits->grace_left_ms - elapsed_ms, 0);
    if (limits->grace_left_ms)
        return;
    limits->retention_ms.enforced = limits->retention_ms.wanted;
    limits->max_bytes.enforced = limits->max_bytes.wanted;
}
