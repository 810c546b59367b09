#include "cli/notes.h"

#include "cli/answer.h"
#include "cli/listing.h"
#include "common/text/json.h"

/* Takes one note, or a list of them. */
static enum tm_status print_notes(const struct note_kind *kind, const json_t *notes, struct tm_error *err)
{
    size_t count = json_is_array(notes) ? json_array_size(notes) : 1;
    if (count == 0) {
        printf("No %s.\n", kind->route);
        return TM_OK;
    }
    struct listing listing = {0};
    listing_column(&listing, "ID", LISTING_RIGHT);
    listing_column(&listing, kind->time_title, LISTING_LEFT);
    listing_column(&listing, "MATCH", LISTING_LEFT);
    listing_column(&listing, kind->text_title, LISTING_LEFT);
    for (size_t i = 0; i < count; i++) {
        const json_t *note = json_is_array(notes) ? json_array_get(notes, i) : notes;
        listing_count(&listing, answer_number(note, "id"));
        listing_cell(&listing, answer_time(note, kind->time_key).text);
        listing_cell(&listing, answer_text(note, "match"));
        listing_cell(&listing, answer_text(note, kind->text_key));
    }
    return listing_print(&listing, stdout, err);
}

enum tm_status notes_add(struct client *client, const struct note_kind *kind, const char *match, const char *time,
                         const char *text, bool json, struct tm_error *err)
{
    const char *const members[][2] = {{"match", match}, {kind->time_key, time}, {kind->text_key, text}};
    struct tm_buffer body = {0};
    struct tm_json writer = {.out = &body};
    tm_json_open(&writer, '{');
    for (size_t i = 0; i < TM_COUNT(members); i++)
        if (members[i][1])
            tm_json_text(tm_json_key(&writer, members[i][0]), members[i][1]);
    tm_json_close(&writer, '}');

    json_t *note;
    enum tm_status status = client_post(client, kind->route, &body, &note, err);
    tm_buffer_free(&body);
    TM_TRY(status);
    return json ? answer_print(note, err) : print_notes(kind, note, err);
}

enum tm_status notes_list(struct client *client, const struct note_kind *kind, bool json, struct tm_error *err)
{
    json_t *notes;
    TM_TRY(client_get(client, kind->route, &notes, err));
    return json ? answer_print(notes, err) : print_notes(kind, notes, err);
}

enum tm_status notes_remove(struct client *client, const struct note_kind *kind, const char *id, bool json,
                            struct tm_error *err)
{
    json_t *removed;
    TM_TRY(client_delete(client, kind->route, id, &removed, err));
    if (json)
        return answer_print(removed, err);
    terminal_line(stdout, "Removed %s.", id);
    return TM_OK;
}
