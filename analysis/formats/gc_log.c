/* Garbage collectors' logs, for the heap that each collection leaves. Their K, M and MB are binary.
 *
 *     [30.200s][info][gc] GC(0) Pause Young (Normal) (G1 Evacuation Pause) 407M->91M(2048M) 8.768ms      Java 9 on
 *     30.200: [GC (Allocation Failure) [PSYoungGen: 6553K->107K(7628K)] 6553K->207K(25139K), 0.01 secs]  Java 8
 *     gc 7 @3.044s 0%: 0.064+0.24+0.003 ms clock, ... ms cpu, 12->13->7 MB, 14 MB goal, ...               Go */
#include "analysis/formats/log_reader.h"

#include "analysis/formats/characters.h"

static struct tm_slice take_while(struct tm_slice *rest, const char *set)
{
    size_t length = 0;
    while (length < rest->len && is_one_of(rest->ptr[length], set))
        length++;
    return tm_slice_take(rest, length);
}

/* Leaves what follows the first `mark`. */
static bool pass(struct tm_slice *rest, const char *mark)
{
    const char *found = rest->len ? memmem(rest->ptr, rest->len, mark, strlen(mark)) : NULL;
    if (found)
        tm_slice_take(rest, (size_t)(found - rest->ptr) + strlen(mark));
    return found != NULL;
}

/* Under some locales the JVM writes a decimal comma. */
static bool take_seconds(struct tm_slice *rest, double *seconds)
{
    struct amount amount;
    return amount_parse(take_while(rest, "0123456789.,"), &amount) &&
           amount_value(amount, amount.doubtful == ',' ? DECIMAL_COMMA : DECIMAL_POINT, seconds);
}

/* The B of the whole heap's "A->B". That of a generation follows its name and a colon. */
static bool find_heap_after(struct tm_slice line, struct tm_slice *size)
{
    struct tm_slice previous = TM_SLICE("");
    for (struct tm_slice word; (word = tm_slice_take_word(&line)).len; previous = word) {
        struct tm_slice rest = word;
        if ((tm_slice_ends_with(previous, ":") && !tm_slice_is(previous, "Heap:")) ||
            !take_while(&rest, "0123456789").len || !pass(&rest, "->"))
            continue;
        *size = take_while(&rest, "0123456789.,");
        if (size->len && rest.len > 1 && is_one_of(rest.ptr[0], "BKMG") && rest.ptr[1] == '(') {
            size->len++;
            return true;
        }
    }
    return false;
}

/* G1's remark and cleanup report the heap too, but leave the young garbage in it. */
static bool is_jvm_collection(struct tm_slice line)
{
    struct tm_slice size;
    return tm_slice_contains(line, "->") && (tm_slice_contains(line, "GC") || tm_slice_contains(line, " Heap: ")) &&
           !tm_slice_contains(line, "Pause Remark") && !tm_slice_contains(line, "Pause Cleanup") &&
           !tm_slice_contains(line, "GC cleanup") && find_heap_after(line, &size);
}

static bool recognises_jvm(struct tm_slice head, const struct format_options *options)
{
    (void)options;
    return log_has_line(head, is_jvm_collection);
}

/* "[30.200s]" or "[30200ms]" among the brackets, or "30.200: " at the front. */
static bool find_jvm_uptime(struct tm_slice line, double *seconds)
{
    struct tm_slice rest = line;
    if (take_seconds(&rest, seconds) && tm_slice_starts_with(rest, ": "))
        return true;
    while (pass(&line, "[")) {
        if (!take_seconds(&line, seconds))
            continue;
        double unit_ms = amount_time_unit(tm_slice_trim(tm_slice_take_until(&line, ']')));
        *seconds *= unit_ms / 1000;
        if (unit_ms > 0)
            return true;
    }
    return false;
}

static enum tm_status read_jvm_line(struct log_reader *log, struct tm_slice line, struct tm_error *err)
{
    struct moment moment;
    struct tm_slice size;
    double seconds, bytes;
    log->source.is_one_run = true;
    if (log->clock.axis == AXIS_UNIX_MS && log->out->count && tm_slice_contains(line, "] Using ") &&
        !tm_slice_contains(line, "GC("))
        log->restarts++;
    if (tm_slice_contains(line, "GC")) {
        if (log_find_time(line, &moment))
            timeline_move(&log->clock, moment);
        else if (log->clock.axis != AXIS_UNIX_MS && find_jvm_uptime(line, &seconds))
            log->restarts += log_clock_set_uptime(&log->clock, seconds);
    }
    if (!is_jvm_collection(line) || !find_heap_after(line, &size) ||
        log_parse_size(log, TM_SLICE(""), size, &bytes, NULL) != TM_OK)
        return TM_OK;
    return log_add_size(log, TM_SLICE(""), TM_SLICE(""), bytes, err);
}

const struct format jvm_gc_format = {.name = "jvm_gc",
                                     .recognises = recognises_jvm,
                                     .read_line = read_jvm_line,
                                     .measure = "the heap after each collection",
                                     .unit_bytes = 1};

static bool parse_go_collection(struct tm_slice line, double *seconds, uint64_t *live_mebibytes)
{
    return pass(&line, "gc ") && pass(&line, " @") && take_seconds(&line, seconds) && pass(&line, " ms cpu, ") &&
           pass(&line, "->") && pass(&line, "->") && tm_slice_take_u64(&line, live_mebibytes) &&
           tm_slice_starts_with(line, " MB") && *live_mebibytes < UINT32_MAX;
}

static bool is_go_collection(struct tm_slice line)
{
    double seconds;
    uint64_t live_mebibytes;
    return parse_go_collection(line, &seconds, &live_mebibytes);
}

static bool recognises_go(struct tm_slice head, const struct format_options *options)
{
    (void)options;
    return log_has_line(head, is_go_collection);
}

static enum tm_status read_go_line(struct log_reader *log, struct tm_slice line, struct tm_error *err)
{
    double seconds;
    uint64_t live_mebibytes;
    if (!parse_go_collection(line, &seconds, &live_mebibytes))
        return TM_OK;
    log->source.is_one_run = true;
    log->restarts += log_clock_set_uptime(&log->clock, seconds);
    return log_add_size(log, TM_SLICE(""), TM_SLICE(""), (double)live_mebibytes * 0x1p20, err);
}

const struct format go_gc_format = {.name = "go_gc",
                                    .recognises = recognises_go,
                                    .read_line = read_go_line,
                                    .measure = "the live heap after each collection"};
