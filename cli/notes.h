/* notes.h: what mutes and marks share. Each is a selector, a time and a text that a person left. */
#pragma once

#include "cli/client.h"

/* The names in the API, and the titles of their columns. */
struct note_kind {
    const char *route;
    const char *time_key, *time_title;
    const char *text_key, *text_title;
};

/* Each prints the outcome. NULL leaves a member out. */
enum tm_status notes_add(struct client *client, const struct note_kind *kind, const char *match, const char *time,
                         const char *text, bool json, struct tm_error *err);
enum tm_status notes_list(struct client *client, const struct note_kind *kind, bool json, struct tm_error *err);
enum tm_status notes_remove(struct client *client, const struct note_kind *kind, const char *id, bool json,
                            struct tm_error *err);
