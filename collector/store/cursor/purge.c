#include "collector/store/cursor/purge.h"

#include "model/labels.h"

void purge_write_hosts(struct tm_slice host, const struct tm_slice *relayed, size_t relayed_count,
                       struct tm_buffer *out)
{
    labels_add(out, (struct label){TM_SLICE(LABEL_HOST), host});
    for (size_t i = 0; i < relayed_count; i++)
        labels_add(out, (struct label){TM_SLICE("relayed"), relayed[i]});
}

bool purge_takes(const struct purge *purge, struct host_names names)
{
    struct tm_slice rest = purge->hosts;
    struct label host;
    bool takes = labels_next(&rest, &host) && host_names_include(names, host.value);
    for (struct label relayed; takes && tm_slice_equal(names.host, host.value) && labels_next(&rest, &relayed);)
        takes = !tm_slice_equal(names.address, relayed.value) && !tm_slice_equal(names.node, relayed.value);
    return takes;
}

enum tm_status purge_selectors(const struct purge *purge, struct tm_arena *arena, struct selector out[PURGE_SELECTORS],
                               struct tm_error *err)
{
    static const char *const names[PURGE_SELECTORS] = {LABEL_HOST, DIALECT_NODE, DIALECT_INSTANCE};
    struct tm_slice host = labels_get(purge->hosts, TM_SLICE(LABEL_HOST));
    struct tm_buffer regex = {0}, text = {0};
    selector_write_alternatives(&regex, &host, 1);
    enum tm_status status = TM_OK;
    for (size_t i = 0; status == TM_OK && i < PURGE_SELECTORS; i++) {
        if (strcmp(names[i], DIALECT_INSTANCE) == 0)
            tm_buffer_add_text(&regex, "(:[0-9]+)?");
        struct matcher matcher = {.name = tm_slice_of(names[i]), .value = tm_buffer_slice(&regex), .op = MATCH_REGEX};
        tm_buffer_clear(&text);
        selector_write(&text, (struct selector){&matcher, 1});
        status = regex.failed || text.failed ? tm_fail_memory(err)
                                             : selector_parse(tm_buffer_slice(&text), arena, &out[i], err);
    }
    tm_buffer_free(&regex);
    tm_buffer_free(&text);
    return status;
}
