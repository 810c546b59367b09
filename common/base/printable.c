#include "common/base/printable.h"

#include <unictype.h>
#include <unistr.h>

bool tm_character_is_printable(uint32_t character)
{
    if (character >= ' ' && character <= '~')
        return true;
    return !uc_is_general_category_withtable(character,
                                             UC_CATEGORY_MASK_Cc | UC_CATEGORY_MASK_Zl | UC_CATEGORY_MASK_Zp) &&
           !uc_is_property_bidi_control(character);
}

struct tm_slice tm_take_printable(struct tm_slice *rest)
{
    ucs4_t character;
    int length = u8_mbtoucr(&character, (const uint8_t *)rest->ptr, rest->len);
    struct tm_slice taken = tm_slice_take(rest, length > 0 ? (size_t)length : 1);
    return length > 0 && tm_character_is_printable(character) ? taken : TM_SLICE("?");
}

void tm_buffer_add_printable(struct tm_buffer *out, struct tm_slice text)
{
    while (text.len)
        tm_buffer_add_slice(out, tm_take_printable(&text));
}

void tm_make_printable(char *text)
{
    for (struct tm_slice rest = tm_slice_of(text); rest.len;) {
        struct tm_slice character = tm_take_printable(&rest);
        memmove(text, character.ptr, character.len);
        text += character.len;
    }
    *text = '\0';
}
