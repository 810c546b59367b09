#include "collector/store/format/long_tail.h"

#include <math.h>

#include "collector/store/format/bits.h"
#include "common/base/varint.h"

enum {
    FLAG_HUFFMAN = 0x40,
    FLAG_LEVELS = 0x80,
    WIDTHS = 65,
    WIDTH_BITS = 6,
    LENGTH_BITS = 3,
    LONGEST_CODE = 7,
    CODE_SPACE = 1 << LONGEST_CODE,
};

/* How numbers turn into what is coded. */
struct transform {
    bool levels;
    bool is_signed;
    uint64_t base;
};

/* A code for each width in use. Apart from 0, they lie from `least` to `greatest`. */
struct width_codes {
    unsigned least, greatest;
    size_t counts[WIDTHS];
    uint8_t lengths[WIDTHS];
    uint8_t codes[WIDTHS];
};

static inline uint64_t residue_at(const int64_t *numbers, size_t i, struct transform transform)
{
    uint64_t residue = (uint64_t)numbers[i] - (uint64_t)numbers[transform.levels ? 0 : i - 1] - transform.base;
    return transform.is_signed ? tm_zigzag((int64_t)residue) : residue;
}

static inline int64_t number_at(const int64_t *numbers, size_t i, struct transform transform, uint64_t residue)
{
    return (int64_t)((uint64_t)numbers[transform.levels ? 0 : i - 1] + transform.base +
                     (transform.is_signed ? (uint64_t)tm_unzigzag(residue) : residue));
}

static unsigned next_width(const struct width_codes *table, unsigned width)
{
    return width ? width + 1 : table->least;
}

static unsigned bits_below_top(unsigned width)
{
    return width - (width > 0);
}

static size_t table_bits(const struct width_codes *table)
{
    return 2 * WIDTH_BITS + LENGTH_BITS * (table->greatest - table->least + 2);
}

/* Returns about how many bits it would take. */
static float count_widths(const int64_t *numbers, size_t count, struct transform transform, struct width_codes *table)
{
    *table = (struct width_codes){.least = 1, .greatest = WIDTHS - 1};
    for (size_t i = 1; i < count; i++)
        table->counts[bit_length(residue_at(numbers, i, transform))]++;
    while (table->greatest > 1 && !table->counts[table->greatest])
        table->greatest--;
    while (table->least < table->greatest && !table->counts[table->least])
        table->least++;
    float bits = (float)table_bits(table);
    for (unsigned width = 0; width <= table->greatest; width = next_width(table, width)) {
        float times = (float)table->counts[width];
        if (times > 0)
            bits += times * ((float)bits_below_top(width) + log2f((float)(count - 1) / times));
    }
    return bits;
}

static float choose_transform(const int64_t *numbers, size_t count, uint64_t usual, struct transform *best,
                              struct width_codes *table)
{
    int64_t lowest = numbers[0];
    int64_t least_step = INT64_MAX;
    for (size_t i = 1; i < count; i++) {
        lowest = TM_MIN(lowest, numbers[i]);
        least_step = TM_MIN(least_step, (int64_t)((uint64_t)numbers[i] - (uint64_t)numbers[i - 1]));
    }
    const struct transform transforms[] = {
        {.is_signed = true, .base = usual},
        {.is_signed = least_step < 0, .base = (uint64_t)TM_MAX(least_step, 0)},
        {.levels = true, .base = (uint64_t)lowest - (uint64_t)numbers[0]},
    };
    float least_bits = INFINITY;
    for (size_t i = 0; i < TM_COUNT(transforms); i++) {
        struct width_codes tried;
        float bits = count_widths(numbers, count, transforms[i], &tried);
        if (bits < least_bits) {
            least_bits = bits;
            *best = transforms[i];
            *table = tried;
        }
    }
    return least_bits;
}

/* All codes start at the longest. The one that saves most for the code space that it takes is shortened, until none
 * can be. Returns how many bits it all takes. */
static size_t choose_lengths(struct width_codes *table)
{
    size_t space = CODE_SPACE;
    size_t bits = table_bits(table);
    for (unsigned width = 0; width <= table->greatest; width = next_width(table, width)) {
        table->lengths[width] = table->counts[width] ? LONGEST_CODE : 0;
        space -= table->counts[width] > 0;
        bits += table->counts[width] * (LONGEST_CODE + bits_below_top(width));
    }
    for (;;) {
        unsigned best = 0;
        size_t best_gain = 0;
        for (unsigned width = 0; width <= table->greatest; width = next_width(table, width)) {
            unsigned length = table->lengths[width];
            if (length > 1 && (size_t)CODE_SPACE >> length <= space && table->counts[width] << length > best_gain) {
                best_gain = table->counts[width] << length;
                best = width;
            }
        }
        if (!best_gain)
            return bits;
        space -= (size_t)CODE_SPACE >> table->lengths[best]--;
        bits -= table->counts[best];
    }
}

/* Canonical codes, mirrored since the lowest bit is read first. False if the lengths leave no room for them. */
static bool assign_codes(struct width_codes *table)
{
    unsigned used = 0;
    for (unsigned length = 1; length <= LONGEST_CODE; length++) {
        for (unsigned width = 0; width <= table->greatest; width = next_width(table, width)) {
            if (table->lengths[width] != length)
                continue;
            for (unsigned bit = 0; bit < length; bit++)
                table->codes[width] |= (uint8_t)((used >> (LONGEST_CODE - 1 - bit) & 1) << bit);
            used += (unsigned)CODE_SPACE >> length;
        }
    }
    return used <= CODE_SPACE;
}

char *long_tail_encode(const int64_t *numbers, size_t count, uint64_t usual, size_t most_bits, char *out)
{
    struct transform transform = {0};
    struct width_codes table = {0};
    if (choose_transform(numbers, count, usual, &transform, &table) > (float)most_bits ||
        choose_lengths(&table) > most_bits)
        return NULL;
    assign_codes(&table);

    *out = (char)(LONG_TAIL_MARK | FLAG_HUFFMAN | (transform.levels ? FLAG_LEVELS : 0));
    struct bit_writer writer = {.at = tm_varint_put(out + 1, tm_zigzag((int64_t)transform.base))};
    bits_put(&writer, transform.is_signed, 1);
    bits_put(&writer, table.lengths[0], LENGTH_BITS);
    bits_put(&writer, table.least - 1, WIDTH_BITS);
    bits_put(&writer, table.greatest - 1, WIDTH_BITS);
    for (unsigned width = table.least; width <= table.greatest; width++)
        bits_put(&writer, table.lengths[width], LENGTH_BITS);
    for (size_t i = 1; i < count; i++) {
        uint64_t residue = residue_at(numbers, i, transform);
        unsigned width = bit_length(residue);
        bits_put(&writer, table.codes[width], table.lengths[width]);
        bits_put_wide(&writer, residue, bits_below_top(width));
    }
    return bits_end(&writer);
}

static bool take_table(struct bit_reader *reader, struct width_codes *table)
{
    *table = (struct width_codes){.lengths[0] = (uint8_t)bits_take(reader, LENGTH_BITS)};
    table->least = (unsigned)bits_take(reader, WIDTH_BITS) + 1;
    table->greatest = (unsigned)bits_take(reader, WIDTH_BITS) + 1;
    for (unsigned width = table->least; width <= table->greatest; width++)
        table->lengths[width] = (uint8_t)bits_take(reader, LENGTH_BITS);
    return assign_codes(table);
}

static bool decode_huffman(struct bit_reader reader, struct transform transform, int64_t *numbers, size_t count)
{
    struct width_codes table;
    transform.is_signed = bits_take(&reader, 1);
    if (!take_table(&reader, &table))
        return false;
    struct symbol {
        uint8_t width, length;
    } symbols[CODE_SPACE] = {0};
    for (unsigned width = 0; width <= table.greatest; width = next_width(&table, width))
        for (unsigned code = table.codes[width]; table.lengths[width] && code < CODE_SPACE;
             code += 1U << table.lengths[width])
            symbols[code] = (struct symbol){(uint8_t)width, table.lengths[width]};

    for (size_t i = 1; i < count; i++) {
        uint64_t word = bits_peek(&reader);
        struct symbol symbol = symbols[word % CODE_SPACE];
        unsigned below = bits_below_top(symbol.width);
        uint64_t residue = (uint64_t)(symbol.width > 0) << below;
        if (!symbol.length)
            return false;
        reader.position += symbol.length;
        if (below > BITS_AT_ONCE - LONGEST_CODE) {
            residue |= bits_take_wide(&reader, below);
        } else {
            residue |= low_bits(word >> symbol.length, below);
            reader.position += below;
        }
        numbers[i] = number_at(numbers, i, transform, residue);
    }
    return !bits_overrun(&reader);
}

bool long_tail_decode(unsigned flags, struct tm_slice rest, int64_t *numbers, size_t count)
{
    uint64_t base = 0;
    if (!(flags & FLAG_HUFFMAN) || !tm_slice_take_varint(&rest, &base))
        return false;
    struct transform transform = {.levels = flags & FLAG_LEVELS, .base = (uint64_t)tm_unzigzag(base)};
    return decode_huffman((struct bit_reader){.bytes = rest}, transform, numbers, count);
}
