#include "reporter/naming/title.h"

#include <ctype.h>

#include "common/proc/smaps.h"
#include "reporter/naming/command_line.h"

enum { SERIAL_DIGITS = 3, ID_HEX_DIGITS = 7, ABBREVIATION_BYTES = 3 };

bool title_agrees(struct tm_slice title, struct tm_slice comm)
{
    return comm.len && tm_slice_equal(tm_slice_take(&title, MAX_COMM_BYTES), comm);
}

struct tm_slice title_word(struct tm_slice title, size_t from)
{
    size_t len = TM_MIN(from, title.len);
    while (len < title.len && (unsigned char)title.ptr[len] > ' ' && !strchr(":=?&@#,;|([{<'\"", title.ptr[len]))
        len++;
    return (struct tm_slice){title.ptr, len};
}

/* What `ps -e` shows to everyone may be like "oauth2" or "ms-365-sync". Further on, only what is as short as "s3" may
 * have a digit. */
static bool is_id(struct tm_slice part, bool is_in_comm, bool is_last)
{
    size_t digits = 0;
    size_t hex_digits = 0;
    for (size_t i = 0; i < part.len; i++) {
        digits += isdigit((unsigned char)part.ptr[i]) != 0;
        hex_digits += isxdigit((unsigned char)part.ptr[i]) != 0;
    }
    if (digits && hex_digits == part.len && hex_digits >= ID_HEX_DIGITS)
        return true;
    if (!is_in_comm)
        return digits && (digits == part.len || part.len > ABBREVIATION_BYTES);
    return digits > SERIAL_DIGITS ||
           (is_last && (digits == part.len || (digits == SERIAL_DIGITS && part.len - digits >= ABBREVIATION_BYTES)));
}

/* "worker" for "worker4711", and nothing for an id that merely begins with letters. */
static struct tm_slice stem_of(struct tm_slice part)
{
    size_t letters = 0;
    while (letters < part.len && isalpha((unsigned char)part.ptr[letters]))
        letters++;
    struct tm_slice stem = tm_slice_take(&part, letters);
    uint64_t number = 0;
    bool is_hex = true;
    for (size_t i = 0; i < stem.len; i++)
        is_hex &= isxdigit((unsigned char)stem.ptr[i]) != 0;
    return !is_hex && tm_slice_take_u64(&part, &number) && !part.len ? stem : TM_SLICE("");
}

struct tm_slice title_name(struct tm_slice word)
{
    if (tm_slice_starts_with(word, "/") || tm_slice_starts_with(word, "./") || tm_slice_starts_with(word, "../"))
        word = proc_path_basename(word);
    size_t kept = 0;
    for (size_t start = 0, end; start < word.len; start = end + 1) {
        for (end = start; end < word.len && !strchr("-_./", word.ptr[end]);)
            end++;
        struct tm_slice part = {word.ptr + start, end - start};
        if (part.len && is_id(part, end <= MAX_COMM_BYTES, end == word.len)) {
            size_t stem_len = stem_of(part).len;
            return (struct tm_slice){word.ptr, stem_len && !kept ? start + stem_len : kept};
        }
        kept = part.len ? end : kept;
    }
    return word;
}
