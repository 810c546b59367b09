#include "collector/api/server/routes.h"

#include <jansson.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#include <cmocka.h>

static const struct {
    enum http_method method;
    const char *name;
} methods[] = {{HTTP_GET, "get"}, {HTTP_POST, "post"}, {HTTP_DELETE, "delete"}};

static const char *const access_names[] = {
    [ROUTE_OPEN] = "open", [ROUTE_WRITE] = "write", [ROUTE_READ] = "read", [ROUTE_ADMIN] = "admin"};

/* Strikes the route's operations from the description. */
static void strike(json_t *paths, const struct route *route)
{
    json_t *item = json_object_get(paths, route->path);
    for (size_t i = 0; i < TM_COUNT(methods); i++) {
        if (!(route->methods & methods[i].method))
            continue;
        json_t *operation = json_object_get(item, methods[i].name);
        if (!operation)
            fail_msg("schema/openapi.json lacks %s %s", methods[i].name, route->path);
        const char *access = "open";
        json_unpack(operation, "{s:[{s:[s]}]}", "security", "bearer", &access);
        if (strcmp(access, access_names[route->access]) != 0)
            fail_msg("%s %s is described as %s", methods[i].name, route->path, access);
        json_object_del(item, methods[i].name);
    }
    if (json_object_size(item) == 0)
        json_object_del(paths, route->path);
}

static void the_description_and_the_table_have_the_same_routes(void **state)
{
    (void)state;
    json_t *document = json_load_file(TIDEMARK_SOURCE_DIR "/schema/openapi.json", JSON_REJECT_DUPLICATES, NULL);
    json_t *paths = json_object_get(document, "paths");
    assert_non_null(paths);
    for (const struct route *const *group = api_route_groups; *group; group++)
        for (const struct route *route = *group; route->path; route++)
            strike(paths, route);
    if (json_object_size(paths))
        fail_msg("no route serves all of %s", json_object_iter_key(json_object_iter(paths)));
    json_decref(document);
}

static void no_row_hides_another(void **state)
{
    (void)state;
    struct tm_slice segment;
    unsigned others = 0;
    for (const struct route *const *group = api_route_groups; *group; group++)
        for (const struct route *route = *group; route->path; route++)
            for (size_t i = 0; i < TM_COUNT(methods); i++)
                if (route->methods & methods[i].method)
                    assert_ptr_equal(routes_find(methods[i].method, tm_slice_of(route->path), &segment, &others),
                                     route);
}

static void a_segment_is_any_text_but_none(void **state)
{
    (void)state;
    struct tm_slice segment;
    unsigned others = 0;
    assert_non_null(routes_find(HTTP_POST, TM_SLICE("/api/v1/label/a/b c/values"), &segment, &others));
    assert_true(tm_slice_is(segment, "a/b c"));
    assert_null(routes_find(HTTP_POST, TM_SLICE("/api/v1/label//values"), &segment, &others));
    assert_int_equal(others, 0);
    assert_null(routes_find(HTTP_GET, TM_SLICE("/api/v1/write"), &segment, &others));
    assert_int_equal(others, HTTP_POST);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_description_and_the_table_have_the_same_routes),
        cmocka_unit_test(no_row_hides_another),
        cmocka_unit_test(a_segment_is_any_text_but_none),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
