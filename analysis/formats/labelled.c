/* Lines in which a label stands before each figure: a program's own log, or /proc/PID/status in a loop.
 *
 *     2025-03-09T06:00:00Z INFO memory rss=179.9MiB heap=62.6MiB threads=12
 *     Mar  9 06:00:00 box player: Resident: 21.9MB Virtual: 1.2GB
 *     {"ts": 1741500000, "rss_bytes": 188743680}
 *     VmRSS:     1312 kB
 *
 * Resident memory is taken if a label names it. Otherwise just one label may speak of memory. */
#include "analysis/formats/log_reader.h"

#include "analysis/formats/characters.h"
#include "analysis/formats/column_name.h"

#include <ctype.h>

#define RESIDENT_WORDS "rss vmrss res resident"
/* These say nothing alone, so the word before belongs to the label. */
#define FILLER_WORDS "memory mem usage used use size set current process"
#define MEMORY_WORDS RESIDENT_WORDS " memory mem heap pss uss anon rssanon private alloc allocated vmsize vmdata"
#define OTHER_WORDS "max peak limit total free available percent pct delta diff objects count"

enum { MAX_LABEL_WORDS = 3, MAX_LABELS = 32, LEAST_LINES = 3 };

static bool is_label_character(char c)
{
    return isalnum((unsigned char)c) || is_one_of(c, "_.-");
}

/* Where the word that ends at `end` begins. A unit in brackets counts as a word. */
static size_t word_start(struct tm_slice text, size_t end)
{
    bool bracketed = end && text.ptr[end - 1] == ')';
    size_t start = end - bracketed;
    while (start && is_label_character(text.ptr[start - 1]))
        start--;
    return bracketed && start && text.ptr[start - 1] == '(' ? start - 1 : start;
}

/* The label at the end of the text; empty if there is none. */
static struct tm_slice last_label(struct tm_slice text)
{
    while (text.len && is_one_of(text.ptr[text.len - 1], " \"'"))
        text.len--;
    size_t start = word_start(text, text.len);
    for (int words = 1; words < MAX_LABEL_WORDS && start > 0; words++) {
        struct tm_slice label = {text.ptr + start, text.len - start}, first = tm_slice_take_word(&label);
        size_t end = start - (text.ptr[start - 1] == ' '), before = word_start(text, end);
        bool is_unit = tm_slice_starts_with(first, "(");
        struct tm_slice word = {text.ptr + before, end - before};
        if (!word.len || (!is_unit && !(column_name_has(first, FILLER_WORDS) &&
                                        column_name_has(word, MEMORY_WORDS " " FILLER_WORDS " " OTHER_WORDS
                                                                           " virtual shared swap"))))
            break;
        start = before;
    }
    tm_slice_take(&text, start);
    return text.len && isalpha((unsigned char)text.ptr[0]) ? text : TM_SLICE("");
}

static size_t count_value_characters(struct tm_slice text, size_t from)
{
    size_t end = from;
    while (end < text.len &&
           (is_label_character(text.ptr[end]) || text.ptr[end] == '%' ||
            (text.ptr[end] == ',' && end + 1 < text.len && isdigit((unsigned char)text.ptr[end + 1]))))
        end++;
    return end - from;
}

/* A word, or a number with any unit. */
static struct tm_slice take_value(struct tm_slice *rest)
{
    while (rest->len && is_one_of(rest->ptr[0], " \t\"'"))
        tm_slice_take(rest, 1);
    struct tm_slice value = {rest->ptr, count_value_characters(*rest, 0)};
    struct amount amount;
    if (value.len && isalpha((unsigned char)value.ptr[0]))
        return value; /* left in place, since it may begin the next label */
    if (value.len < rest->len && rest->ptr[value.len] == ' ') {
        struct tm_slice longer = {rest->ptr, value.len + 1 + count_value_characters(*rest, value.len + 1)};
        bool is_label = longer.len < rest->len && is_one_of(rest->ptr[longer.len], ":=");
        longer.len -= tm_slice_ends_with(longer, ".");
        if (!is_label && amount_parse(longer, &amount) && amount_size_unit(amount.unit) > 0)
            value = longer;
    }
    tm_slice_take(rest, value.len);
    value.len -= tm_slice_ends_with(value, ".");
    return value;
}

static void split_labels(struct tm_slice line, struct log_row *row)
{
    row->count = 0;
    while (line.len && row->count < LOG_MAX_CELLS) {
        size_t length = 0;
        while (length < line.len && line.ptr[length] != '=' && line.ptr[length] != ':')
            length++;
        struct tm_slice before = tm_slice_take(&line, length);
        struct tm_slice label = tm_slice_take(&line, 1).len ? last_label(before) : TM_SLICE("");
        if (label.len)
            log_row_add(row, label, take_value(&line));
    }
}

/* "box app[12]:", "app[12]:" or "box app:". Without the pid, the first word may as well be a level such as INFO. */
static void add_syslog_cells(struct tm_slice line, struct log_row *row)
{
    struct tm_slice host = TM_SLICE(""), word = tm_slice_take_word(&line);
    if (!tm_slice_ends_with(word, ":")) {
        host = word;
        word = tm_slice_take_word(&line);
    }
    if (!tm_slice_ends_with(word, ":"))
        return;
    word.len--;
    struct tm_slice tag = tm_slice_take_until(&word, '['), pid = tm_slice_take_until(&word, ']');
    if (log_is_count(pid)) {
        log_row_add(row, TM_SLICE(LOG_SYSLOG_HOST), host);
        log_row_add(row, TM_SLICE(LOG_SYSLOG_PID), pid);
    }
    if (host.len || log_is_count(pid))
        log_row_add(row, TM_SLICE(LOG_SYSLOG_TAG), tag);
}

static void split_row(struct tm_slice line, struct log_row *row)
{
    struct moment moment;
    bool is_stamped = log_take_time(&line, &moment);
    split_labels(line, row);
    if (is_stamped)
        add_syslog_cells(line, row);
}

/* 2 for plain resident memory, 1 for other memory, else 0. */
static int rank_of(struct tm_slice label, struct tm_slice value, const char *wanted)
{
    struct amount amount;
    if (!amount_parse(value, &amount) || (amount.unit.len && amount_size_unit(amount.unit) == 0))
        return 0;
    if (wanted)
        return column_name_is(label, tm_slice_of(wanted)) ? 2 : 0;
    if (!column_name_has(label, MEMORY_WORDS) || column_name_has(label, OTHER_WORDS))
        return 0;
    for (struct tm_slice rest = label, word; (word = column_name_take_word(&rest)).len;)
        if (!column_name_has(word, RESIDENT_WORDS " " FILLER_WORDS) && amount_size_unit(word) == 0)
            return 1;
    return column_name_has(label, RESIDENT_WORDS) ? 2 : 1;
}

struct label_choice {
    struct tm_slice best, rival; /* empty if there is none; the rival is as good */
};

/* Among the labels that several lines have. A title such as "Memory: 16 GB" comes only once. */
static struct label_choice choose_label(struct tm_slice text, const char *wanted)
{
    struct {
        struct tm_slice label;
        int rank;
        size_t lines;
    } seen[MAX_LABELS];
    size_t count = 0, lines = 0;
    struct log_row row;
    for (struct tm_slice line; tm_slice_take_line(&text, &line); lines++) {
        split_labels(line, &row);
        for (size_t cell = 0; cell < row.count; cell++) {
            int rank = rank_of(row.names[cell], row.cells[cell], wanted);
            size_t i = 0;
            while (rank && i < count && !column_name_is(seen[i].label, row.names[cell]))
                i++;
            if (!rank || i == MAX_LABELS)
                continue;
            seen[i].lines = i == count ? 1 : seen[i].lines + 1;
            seen[i].label = row.names[cell];
            seen[i].rank = rank;
            count += i == count;
        }
    }

    struct label_choice choice = {0};
    int best_rank = 0;
    for (size_t i = 0; i < count; i++) {
        if (seen[i].lines < TM_MIN(lines, (size_t)LEAST_LINES) || seen[i].rank < best_rank)
            continue;
        if (seen[i].rank == best_rank)
            choice.rival = seen[i].label;
        else
            choice = (struct label_choice){.best = seen[i].label};
        best_rank = seen[i].rank;
    }
    return choice;
}

static bool recognises(struct tm_slice head, const struct format_options *options)
{
    return choose_label(head, NULL).best.len ||
           (options->value_column && choose_label(head, options->value_column).best.len);
}

static enum tm_status read_line(struct log_reader *log, struct tm_slice line, struct tm_error *err)
{
    if (log->column.len == 0) {
        struct label_choice choice = choose_label(log->text, NULL);
        if (choice.rival.len)
            return tm_fail(err, TM_INVALID, "the size could be \"%.*s\" or \"%.*s\": choose with --value-column",
                           TM_SLICE_ARG(choice.best), TM_SLICE_ARG(choice.rival));
        log->column = choice.best;
    }
    struct moment moment;
    split_row(line, &log->row);
    if (!log_pass_time(log, &line) && log_find_time(line, &moment))
        log_set_time(log, moment);
    if (log->row.count == 1 && tm_slice_starts_with(line, "Name:"))
        log->program = log->row.cells[0];
    if (log->row.count == 1 && tm_slice_starts_with(line, "Pid:"))
        log->pid = log->row.cells[0];
    return log_add_row(log, err);
}

const struct format labelled_format = {
    .name = "labelled", .recognises = recognises, .read_line = read_line, .split_row = split_row, .column = ""};
