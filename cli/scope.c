#include "cli/scope.h"

#include "common/base/arena.h"
#include "common/prom/matchers.h"

static enum tm_status write_selector(struct scope scope, const char *kind, struct tm_arena *arena,
                                     struct tm_buffer *out, struct tm_error *err)
{
    const char *const equalities[][2] = {{"kind", kind}, {"host", scope.host}, {"program", scope.program}};
    struct selector given = {0};
    enum tm_status status = scope.match ? selector_parse(tm_slice_of(scope.match), arena, &given, err) : TM_OK;
    if (status != TM_OK)
        return tm_wrap(err, status, "the selector %s", scope.match);
    struct matcher *matchers = TM_NEW(arena, struct matcher, given.count + TM_COUNT(equalities));
    if (!matchers)
        return tm_fail_memory(err);

    size_t count = 0;
    for (; count < given.count; count++)
        matchers[count] = given.matchers[count];
    for (size_t i = 0; i < TM_COUNT(equalities); i++)
        if (equalities[i][1])
            matchers[count++] =
                (struct matcher){tm_slice_of(equalities[i][0]), tm_slice_of(equalities[i][1]), MATCH_EQUAL, NULL};
    if (count)
        selector_write(out, (struct selector){matchers, count});
    return TM_OK;
}

enum tm_status scope_selector(struct scope scope, const char *kind, char **out, struct tm_error *err)
{
    struct tm_arena arena = {0};
    struct tm_buffer text = {0};
    enum tm_status status = write_selector(scope, kind, &arena, &text, err);
    *out = status == TM_OK && text.len && !text.failed ? tm_slice_copy(tm_buffer_slice(&text)) : NULL;
    if (status == TM_OK && !*out && (text.len || text.failed))
        status = tm_fail_memory(err);
    tm_buffer_free(&text);
    tm_arena_free(&arena);
    return status;
}
