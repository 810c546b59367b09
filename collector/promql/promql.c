#include "collector/promql/promql.h"

#include "collector/promql/inputs.h"

static enum tm_status give_series(void *context, struct tm_slice labels, struct tm_points points, const size_t *places)
{
    (void)places;
    struct query *query = context;
    return query->request->receive(query->request->context, labels, points, query->err);
}

static enum tm_status answer(struct query *query, const struct node *root)
{
    const struct promql_request *request = query->request;
    struct step_grid grid = {request->start_ms, request->step_ms, 1};
    if (request->step_ms) {
        if (root->type != PROMQL_SCALAR && root->type != PROMQL_VECTOR)
            return tm_fail(query->err, TM_INVALID,
                           "invalid expression type \"%s\" for a range query, expected a scalar or an instant vector",
                           type_name(root->type));
        grid.count += (size_t)((request->end_ms - request->start_ms) / request->step_ms);
    }
    if (root->type == PROMQL_STRING)
        return give_series(query, root->string, (struct tm_points){0}, NULL);

    TM_TRY(snapshot_open(query, root, grid));
    struct stage stage = {.query = query, .node = root, .grid = grid};
    struct range_sink sink = {.take = give_series, .context = query};
    enum tm_status status =
        root->type == PROMQL_MATRIX ? read_range(&stage, root, sink) : read_as_samples(&stage, root, grid, sink);
    stage_close(&stage);
    return status;
}

enum tm_status promql_run(struct store *store, struct tm_slice expression, const struct promql_request *request,
                          struct promql_outcome *outcome, struct tm_error *err)
{
    struct tm_arena arena = {.limit_bytes = (size_t)PROMQL_MAX_MEMORY_MIB << 20};
    struct scanner scanner = {expression, expression, &arena, &request->deadline, err};
    struct query query = {.store = store, .request = request, .arena = &arena, .err = err};
    struct node *root = NULL;
    enum tm_status status = parse_expression(&scanner, &root);
    if (status == TM_OK)
        status = answer(&query, root);
    snapshot_close(&query);
    if (status == TM_OK)
        *outcome = (struct promql_outcome){root->type, root->ordered, query.damaged_blocks};
    else if (arena.over_limit)
        status = tm_fail(err, TM_LIMIT, "the expression needs more than the limit of %d MiB of memory",
                         PROMQL_MAX_MEMORY_MIB);
    tm_arena_free(&arena);
    return status;
}

enum tm_status promql_inspect(struct tm_slice expression, struct promql_shape *shape, struct tm_error *err)
{
    struct tm_arena arena = {.limit_bytes = (size_t)PROMQL_MAX_MEMORY_MIB << 20};
    struct scanner scanner = {expression, expression, &arena, NULL, err};
    struct node *root = NULL;
    enum tm_status status = parse_expression(&scanner, &root);
    if (status == TM_OK)
        *shape = (struct promql_shape){root->type, root->nameless};
    tm_arena_free(&arena);
    return status;
}
