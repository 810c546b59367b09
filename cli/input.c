#include "cli/input.h"

#include "analysis/formats/log_clock.h"
#include "common/text/text_input.h"

enum { MAX_INPUT_BYTES = 1 << 30 };

enum tm_status input_check_where(const char *value, struct tm_error *err)
{
    return strchr(value, '=') ? TM_OK : tm_fail(err, TM_INVALID, "\"%s\" is not COLUMN=TEXT", value);
}

enum tm_status input_check_time_unit(const char *value, struct tm_error *err)
{
    if (amount_time_unit(tm_slice_of(value)) > 0 || strcmp(value, FORMAT_SERIAL_DATES) == 0)
        return TM_OK;
    return tm_fail(err, TM_INVALID, "\"%s\" is none of ns, us, ms, s, min, h, d and serial", value);
}

enum tm_status input_check_unit(const char *value, struct tm_error *err)
{
    if (amount_size_unit(tm_slice_of(value)) > 0)
        return TM_OK;
    return tm_fail(err, TM_INVALID, "\"%s\" is not a unit such as B, KiB or MB", value);
}

const char *input_name(const char *path)
{
    return strcmp(path, "-") == 0 ? "standard input" : path;
}

enum tm_status input_read(const char *path, struct tm_buffer *out, struct tm_error *err)
{
    return text_file_read(path, MAX_INPUT_BYTES, out, err);
}

bool input_is_map(struct tm_slice text)
{
    return maps_recognises(text) && !log_is_dated(text);
}

enum tm_status input_read_recordings(const char *path, const struct format_options *options, struct recording_set *out,
                                     struct tm_error *err)
{
    struct tm_buffer text = {0};
    enum tm_status status = input_read(path, &text, err);
    if (status == TM_OK) {
        status = input_is_map(tm_buffer_slice(&text))
                     ? tm_fail(err, TM_INVALID, "a memory map shows one moment only; give two to `tidemark compare`")
                     : formats_read(tm_buffer_slice(&text), options, out, err);
        if (status != TM_OK)
            tm_error_prepend(err, "%s", input_name(path));
    }
    tm_buffer_free(&text);
    return status;
}

enum tm_status input_read_maps(const char *path, struct maps *out, struct tm_error *err)
{
    struct tm_buffer text = {0};
    enum tm_status status = input_read(path, &text, err);
    if (status == TM_OK) {
        status = maps_read(tm_buffer_slice(&text), out, err);
        if (status != TM_OK)
            tm_error_prepend(err, "%s", input_name(path));
    }
    tm_buffer_free(&text);
    return status;
}
