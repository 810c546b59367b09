/* json.h: writes JSON into a buffer, and places the commas. (Jansson does the reading.)
 * The names start with tm_ to keep clear of Jansson's. */
#pragma once

#include "common/base/buffer.h"

/* Start with `struct tm_json json = {.out = &buffer};`, and check the buffer's `failed` at the end. */
struct tm_json {
    struct tm_buffer *out;
    bool after_value;
};

void tm_json_open(struct tm_json *json, char bracket);  /* '{' or '[' */
void tm_json_close(struct tm_json *json, char bracket); /* '}' or ']' */
/* Returns json, so that a member is one line: tm_json_int(tm_json_key(json, "count"), 3). */
struct tm_json *tm_json_key(struct tm_json *json, const char *key);
struct tm_json *tm_json_key_slice(struct tm_json *json, struct tm_slice key);

/* Bytes that are not UTF-8 become U+FFFD. */
void tm_json_string(struct tm_json *json, struct tm_slice text);
void tm_json_text(struct tm_json *json, const char *text);
void tm_json_int(struct tm_json *json, int64_t value);
/* null for NaN and the infinities, which JSON cannot spell. */
void tm_json_number(struct tm_json *json, double value);
void tm_json_bool(struct tm_json *json, bool value);
/* A value that is JSON already. */
void tm_json_raw(struct tm_json *json, struct tm_slice value);
/* Packed labels, as an object. */
void tm_json_labels(struct tm_json *json, struct tm_slice labels);
