#include "trace/json/scan.h"

#include "trace/unicode.h"

#include <math.h>
#include <stdlib.h>

#define NUMBER_ROOM 40

static inline bool next_within(struct scan *scan, struct json_walk *walk, char open, char close)
{
    scan_blanks(scan);
    if (walk->opened && scan_char(scan, ',')) {
        scan_blanks(scan);
        return true;
    }

    bool first = !walk->opened;
    if (first && !scan_char(scan, open))
        return false;
    walk->opened = true;
    scan_blanks(scan);
    walk->closed = scan_char(scan, close);
    return first && !walk->closed;
}

bool json_next_item(struct scan *scan, struct json_walk *walk)
{
    return next_within(scan, walk, '[', ']');
}

static inline bool scan_key(struct scan *scan, struct scan *key)
{
    if (!scan_quoted(scan, key))
        return false;
    scan_blanks(scan);
    bool has_colon = scan_char(scan, ':');
    scan_blanks(scan);
    return has_colon;
}

bool json_next_member(struct scan *scan, struct json_walk *walk, struct scan *key)
{
    struct scan rest = *scan;
    bool found = next_within(&rest, walk, '{', '}') && scan_key(&rest, key);

    scan->at = rest.at;
    return found;
}

static bool scan_escape(struct scan *text, uint32_t *code_point)
{
    static const char letters[] = "\"\\/bfnrt";
    static const char meanings[] = "\"\\/\b\f\n\r\t";

    if (!scan_char(text, 'u')) {
        const char *letter = *text->at ? strchr(letters, *text->at) : NULL;

        text->at++;
        *code_point = letter ? (uint8_t)meanings[letter - letters] : 0;
        return letter != NULL;
    }
    if (!scan_hex(text, 4, code_point))
        return false;

    struct scan rest = *text;
    uint32_t low = 0;
    if (is_high_surrogate(*code_point) && scan_literal(&rest, "\\u") && scan_hex(&rest, 4, &low) &&
        join_surrogates(code_point, low))
        *text = rest;
    return true;
}

static NEVER_INLINE bool scan_escaped(struct scan *scan, struct buffer *scratch, struct scan *text)
{
    if (!scan_quoted(scan, text))
        return false;

    /* No escape is shorter than what it stands for. */
    scratch->length = 0;
    char *out = buffer_reserve(scratch, scan_left(text) + UTF8_MAX);
    while (!scan_done(text)) {
        uint32_t code_point = 0;

        if (!scan_char(text, '\\'))
            *out++ = *text->at++;
        else if (scan_escape(text, &code_point))
            out += utf8_encode(out, code_point);
        else
            return false;
    }
    *text = (struct scan){scratch->data, out};
    return true;
}

bool json_scan_string(struct scan *scan, struct buffer *scratch, struct scan *text)
{
    scan_blanks(scan);

    struct scan rest = *scan;
    if (!scan_char(&rest, '"'))
        return false;
    while (!scan_done(&rest) && *rest.at != '"' && *rest.at != '\\')
        rest.at++;
    *text = (struct scan){scan->at + 1, rest.at};
    if (!scan_char(&rest, '"'))
        return scan_escaped(scan, scratch, text);
    scan->at = rest.at;
    return true;
}

static inline bool at_number_char(const struct scan *scan)
{
    char next = scan_peek(scan);

    return scan_at_digit(scan) || next == '.' || next == 'e' || next == 'E' || next == '-' ||
           next == '+';
}

static NEVER_INLINE bool scan_rounded(struct scan *scan, int64_t *value)
{
    char copy[NUMBER_ROOM] = "";
    char *end = NULL;

    for (size_t i = 0; i + 1 < sizeof copy && at_number_char(scan); i++)
        copy[i] = *scan->at++;
    double number = strtod(copy, &end);
    if (end == copy || *end != '\0' || fabs(number) >= 0x1p63)
        return false;
    *value = llround(number);
    return true;
}

bool json_scan_any_int(struct scan *scan, int64_t *value)
{
    scan_blanks(scan);

    struct scan rest = *scan;
    if (!scan_int(&rest, value) || at_number_char(&rest))
        return scan_rounded(scan, value);
    scan->at = rest.at;
    return true;
}

bool json_skip_value(struct scan *scan)
{
    size_t depth = 0;
    struct scan text;

    do {
        scan_blanks(scan);
        if (scan_char(scan, '{') || scan_char(scan, '[')) {
            depth++;
        } else if (depth > 0 && (scan_char(scan, '}') || scan_char(scan, ']'))) {
            depth--;
        } else if (at_number_char(scan)) {
            while (at_number_char(scan))
                scan->at++;
        } else if (!(depth > 0 && (scan_char(scan, ',') || scan_char(scan, ':'))) &&
                   !scan_literal(scan, "true") && !scan_literal(scan, "false") &&
                   !scan_literal(scan, "null") && !scan_quoted(scan, &text)) {
            return false;
        }
    } while (depth > 0);
    return true;
}
