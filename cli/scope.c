#include "cli/scope.h"

#include "cli/answer.h"
#include "collector/detect/kinds.h"
#include "common/base/arena.h"
#include "common/prom/matchers.h"
#include "model/subject.h"

/* Any letter case will do here, but the collector matches a kind as it spells it. */
static enum tm_status respell_kind(struct tm_slice *kind, struct tm_error *err)
{
    enum finding_kind known;
    if (finding_kind_parse(*kind, &known)) {
        *kind = tm_slice_of(finding_kind_name(known));
        return TM_OK;
    }
    struct tm_buffer kinds = {0};
    for (size_t i = 0; i < FINDING_KINDS; i++)
        tm_buffer_printf(&kinds, "%s%s", i ? " " : "", detectors[i]->name);
    tm_error_set(err, "\"%.*s\" is none of %s", (int)TM_MIN(kind->len, 20), kind->ptr, tm_buffer_text(&kinds));
    tm_buffer_free(&kinds);
    return TM_INVALID;
}

enum tm_status scope_check_kind(const char *kind, struct tm_error *err)
{
    struct tm_slice name = tm_slice_of(kind);
    return respell_kind(&name, err);
}

static enum tm_status write_selector(struct scope scope, const char *kind, struct tm_arena *arena,
                                     struct tm_buffer *out, struct tm_error *err)
{
    const char *const equalities[][2] = {{"kind", kind}, {LABEL_HOST, scope.host}, {LABEL_PROGRAM, scope.program}};
    struct selector given = {0};
    enum tm_status status = scope.match ? selector_parse(tm_slice_of(scope.match), arena, &given, err) : TM_OK;
    if (status != TM_OK)
        return tm_wrap(err, status, "the selector %s", scope.match);
    struct matcher *matchers = TM_NEW(arena, struct matcher, given.count + TM_COUNT(equalities) + 1);
    if (!matchers)
        return tm_fail_memory(err);

    size_t count = 0;
    for (; count < given.count; count++)
        matchers[count] = given.matchers[count];
    for (size_t i = 0; i < TM_COUNT(equalities); i++)
        if (equalities[i][1])
            matchers[count++] =
                (struct matcher){tm_slice_of(equalities[i][0]), tm_slice_of(equalities[i][1]), MATCH_EQUAL, NULL};
    for (size_t i = 0; i < count; i++)
        if (matchers[i].op == MATCH_EQUAL && tm_slice_is(matchers[i].name, "kind"))
            TM_TRY(respell_kind(&matchers[i].value, err));
    if (scope.severities)
        matchers[count++] = (struct matcher){TM_SLICE("severity"), tm_slice_of(scope.severities), MATCH_REGEX, NULL};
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

/* How many pairs of neighbouring letters of the wanted name a name shares, which survives most slips of typing. */
static size_t likeness(const char *name, const char *wanted)
{
    size_t shared = 0;
    for (; wanted[0] && wanted[1]; wanted++)
        shared += strcasestr(name, (char[]){wanted[0], wanted[1], '\0'}) != NULL;
    return shared;
}

/* Names the most alike first. `names` is an object, whose keys are used up. */
static enum tm_status fail_unknown(const char *label, const char *wanted, json_t *names, struct tm_error *err)
{
    enum { ROOM = 150 };
    struct tm_buffer list = {0};
    while (json_object_size(names) && list.len < ROOM) {
        const char *name, *best = NULL;
        json_t *unused;
        json_object_foreach(names, name, unused) best =
            !best || likeness(name, wanted) > likeness(best, wanted) ? name : best;
        tm_buffer_printf(&list, "%s%s", list.len ? ", " : "", best);
        json_object_del(names, best);
    }
    if (json_object_size(names))
        tm_buffer_printf(&list, " and %zu more", json_object_size(names));
    tm_error_set(err, "the collector knows no %s \"%s\"%s%s", label, wanted,
                 list.len ? "; it knows " : ", nor any other", tm_buffer_text(&list));
    tm_buffer_free(&list);
    return TM_NOT_FOUND;
}

/* A name is known if stored series have it as that label, or if the collector derives it from another exporter's. */
static enum tm_status check_name(struct client *client, const char *label, const char *route, const char *wanted,
                                 struct tm_error *err)
{
    char values_route[64];
    json_t *values, *rows;
    (void)snprintf(values_route, sizeof values_route, "label/%s/values", label);
    client_parameter(client, label, wanted);
    TM_TRY(client_get(client, route, &rows, err));
    if (json_array_size(rows))
        return TM_OK;
    TM_TRY(client_get(client, values_route, &values, err));
    TM_TRY(client_get(client, route, &rows, err));

    json_t *names = json_object();
    for (size_t i = 0; i < json_array_size(values); i++)
        json_object_set_new(names, json_string_value(json_array_get(values, i)), json_null());
    for (size_t i = 0; i < json_array_size(rows); i++)
        json_object_set_new(names, answer_text(json_array_get(rows, i), label), json_null());
    enum tm_status status = !names                           ? tm_fail_memory(err)
                            : json_object_get(names, wanted) ? TM_OK
                                                             : fail_unknown(label, wanted, names, err);
    json_decref(names);
    return status;
}

enum tm_status scope_check_names(struct client *client, struct scope scope, struct tm_error *err)
{
    if (scope.host)
        TM_TRY(check_name(client, LABEL_HOST, "hosts", scope.host, err));
    return scope.program ? check_name(client, LABEL_PROGRAM, "programs", scope.program, err) : TM_OK;
}
