#include "sink/watch/top/pages.h"

#include "analyze/amounts.h"
#include "base/text.h"
#include "base/units.h"

#include <curses.h>
#include <stdlib.h>

#define WARNING (A_BOLD | COLOR_PAIR(PAIR_WARNING))
#define FINDING_LINES 4
#define NAME_LEAST 24
#define HISTORY_LEAST 8
#define HISTORY_LEVELS 6
#define BAR_WIDTH 30

/*
 * Lines are put together in `text`, and go down the screen until the last, which is the footer's.
 */
struct pen {
    int y;
    struct buffer text;
};

/* A target chose some of the text, and the terminal's encoding is unknown. */
static void add_safely(struct buffer *out, const char *text)
{
    for (; *text; text++) {
        uint8_t byte = (uint8_t)*text;

        if ((byte & 0xc0) != 0x80)
            buffer_add_char(out, (char)(byte >= ' ' && byte <= '~' ? byte : '?'));
    }
}

static void draw_line(int y, struct buffer *text, attr_t style)
{
    size_t width = (size_t)COLS;

    (void)attrset((int)style);
    mvhline(y, 0, ' ' | style, COLS);
    if (text->length > width && width > 0) {
        text->length = width;
        text->data[width - 1] = '>';
    }
    mvaddstr(y, 0, buffer_string(text));
    text->length = 0;
}

static void end_line(struct pen *pen, attr_t style)
{
    if (pen->y < LINES - 1)
        draw_line(pen->y++, &pen->text, style);
    pen->text.length = 0;
}

static void put_line(struct pen *pen, attr_t style, const char *text)
{
    add_safely(&pen->text, text);
    end_line(pen, style);
}

static void put_wrapped(struct pen *pen, const char *text)
{
    struct buffer safe = {0};
    size_t room = (size_t)MAX(COLS - 3, 1);

    add_safely(&safe, text);
    for (const char *rest = buffer_string(&safe); *rest; rest += *rest == ' ') {
        const char *space = strlen(rest) > room ? memrchr(rest, ' ', room) : NULL;
        size_t length = space ? (size_t)(space - rest) : strnlen(rest, room);

        buffer_printf(&pen->text, "  %.*s", (int)length, rest);
        end_line(pen, A_NORMAL);
        rest += length;
    }
    buffer_deinit(&safe);
}

static void add_tenths(struct buffer *out, int64_t tenths)
{
    if (tenths < 1000)
        buffer_add_fixed(out, tenths, 1);
    else
        buffer_add_int(out, tenths / 10);
}

/* "4.21k": the heading has the unit. */
static void add_size(struct buffer *out, int64_t bytes)
{
    size_format(out, bytes);

    char prefix = out->data[out->length - 2];
    out->length -= prefix == ' ' ? 2 : 3;
    if (prefix != ' ')
        buffer_add_char(out, prefix);
}

static const struct figure_column {
    const char *heading;
    int width;
    void (*format)(struct buffer *out, int64_t value);
} figure_columns[FIGURE_COUNT] = {
    [FIGURE_REQUESTS] = {"REQ/s", 6, add_tenths}, [FIGURE_SENT] = {"TXB/s", 6, add_size},
    [FIGURE_RECEIVED] = {"RXB/s", 6, add_size},   [FIGURE_RTT] = {"RTT", 7, duration_format},
    [FIGURE_RETRANS] = {"RETR", 5, add_size},     [FIGURE_P50] = {"P50", 7, duration_format},
    [FIGURE_P99] = {"P99", 7, duration_format},
};

static void add_right(struct buffer *out, int width, void (*format)(struct buffer *, int64_t),
                      int64_t value)
{
    struct buffer cell = {0};

    if (value == FIGURE_UNKNOWN)
        buffer_add_char(&cell, '-');
    else
        format(&cell, value);
    buffer_printf(out, " %*s", width - 1, buffer_string(&cell));
    buffer_deinit(&cell);
}

/* The latest `width` seconds, each against the highest of them. */
static void add_history(struct buffer *out, const struct board_row *row, int width)
{
    static const char levels[HISTORY_LEVELS + 1] = "_.-=*#";
    const int64_t *values = row->history + HISTORY_SECONDS - width;
    int64_t highest = 1;

    for (int i = 0; i < width; i++)
        keep_highest(&highest, values[i]);
    for (int i = 0; i < width; i++) {
        int64_t level = amount_scaled(HISTORY_LEVELS - 1, values[i], highest);

        buffer_add(out, values[i] > 0 ? levels + level : " ", 1);
    }
}

struct widths {
    int name;
    int history;
};

static struct widths share_width(const struct listing *listing)
{
    int spare = COLS - 2;
    int longest = NAME_LEAST;

    for (size_t i = 0; i < FIGURE_COUNT; i++)
        spare -= figure_columns[i].width;
    for (size_t i = 0; i < listing->count; i++)
        longest = MAX(longest, (int)strlen(listing->rows[i]->name));

    int name = MAX(MIN(longest, spare - HISTORY_LEAST), NAME_LEAST);
    return (struct widths){name, MAX(MIN(spare - name, HISTORY_SECONDS), 0)};
}

/* A name loses its middle, as rows differ most at their two ends. */
static void add_name(struct buffer *out, const char *name, int width)
{
    struct buffer safe = {0};
    int head = width / 2 - 1;

    add_safely(&safe, name);
    if (safe.length <= (size_t)width)
        buffer_printf(out, "%-*s", width, buffer_string(&safe));
    else
        buffer_printf(out, "%.*s~%s", head, buffer_string(&safe),
                      safe.data + safe.length - (width - head - 1));
    buffer_deinit(&safe);
}

static void put_headings(struct pen *pen, const struct controls *controls, struct widths widths)
{
    buffer_printf(&pen->text, " %-*s", widths.name,
                  controls->shows_connections ? "CONNECTION" : "PEER");
    for (size_t i = 0; i < FIGURE_COUNT; i++)
        buffer_printf(&pen->text, "%*s", figure_columns[i].width, figure_columns[i].heading);
    if (widths.history >= HISTORY_LEAST)
        buffer_add_string(&pen->text, " HISTORY");
    end_line(pen, A_REVERSE);
}

static void put_row(struct pen *pen, const struct board_row *row, struct widths widths,
                    bool selected)
{
    buffer_add_char(&pen->text, selected ? '>' : ' ');
    add_name(&pen->text, row->name, widths.name);
    for (size_t i = 0; i < FIGURE_COUNT; i++)
        add_right(&pen->text, figure_columns[i].width, figure_columns[i].format, row->figures[i]);
    buffer_add_char(&pen->text, ' ');
    add_history(&pen->text, row, widths.history);
    end_line(pen, selected ? A_BOLD : A_NORMAL);
}

static void put_finding_titles(struct pen *pen, const struct board *board)
{
    size_t count = board->finding_count;
    size_t shown = count > FINDING_LINES ? FINDING_LINES - 1 : count;

    put_line(pen, A_NORMAL, count > 0 ? "Findings now (f explains them):" : "No findings now.");
    for (size_t i = 0; i < shown; i++) {
        buffer_add_string(&pen->text, "  ");
        put_line(pen, WARNING, board->findings[i].title);
    }
    if (shown < count) {
        buffer_printf(&pen->text, "  and %zu more", count - shown);
        end_line(pen, A_NORMAL);
    }
}

static void draw_rows(struct pen *pen, const struct board *board, const struct controls *controls,
                      const struct listing *listing)
{
    struct widths widths = share_width(listing);

    put_finding_titles(pen, board);
    buffer_printf(
        &pen->text, "%zu%s %s%s, by %s%s", listing->count, board->is_full ? " of more" : "",
        controls->shows_connections ? "connection" : "peer", listing->count == 1 ? "" : "s",
        controls->sort == SORT_BY_NAME ? "name" : figure_columns[controls->sort].heading,
        controls->reversed ? " reversed" : "");
    if (*controls->filter)
        buffer_printf(&pen->text, ", matching \"%s\"", controls->filter);
    end_line(pen, A_NORMAL);
    put_headings(pen, controls, widths);

    size_t room = (size_t)MAX(LINES - 1 - pen->y, 1);
    size_t first = listing->selected / room * room;
    for (size_t i = first; i < MIN(listing->count, first + room); i++)
        put_row(pen, listing->rows[i], widths, i == listing->selected);
}

static void put_budget(struct pen *pen, const struct board_row *row)
{
    int64_t total_us = 0;

    for (size_t i = 0; i < EXCHANGE_PART_COUNT; i++)
        amount_add(&total_us, row->parts_us[i]);
    buffer_add_string(&pen->text, "Time budget, the mean of ");
    plural_format(&pen->text, row->requests, "request");
    end_line(pen, A_BOLD);
    for (size_t i = 0; i < EXCHANGE_PART_COUNT; i++) {
        if (row->parts_us[i] == 0)
            continue;
        buffer_printf(&pen->text, "  %-9s", exchange_part_names[i]);
        add_right(&pen->text, 8, duration_format, row->parts_us[i] / row->requests);
        buffer_printf(&pen->text, " %3d%% ", (int)amount_scaled(100, row->parts_us[i], total_us));
        for (int64_t length = amount_scaled(BAR_WIDTH, row->parts_us[i], total_us); length > 0;
             length--)
            buffer_add_char(&pen->text, '#');
        end_line(pen, A_NORMAL);
    }
}

static void put_slowest(struct pen *pen, const struct board *board, const struct board_row *row)
{
    put_line(pen, A_BOLD, "Slowest requests");
    for (size_t i = 0; i < SLOWEST_KEPT && row->slowest[i].dur_us > 0; i++) {
        const struct slow_request *request = &row->slowest[i];

        buffer_add_string(&pen->text, "  ");
        time_of_day_format(&pen->text, request->ts_us, board->utc_offset_s, 3);
        add_right(&pen->text, 8, duration_format, request->dur_us);
        buffer_add_string(&pen->text, "  ");
        field_add_enum(&pen->text, &event_fields[FIELD_outcome], (int)request->outcome);
        if (request->conn > 0)
            buffer_printf(&pen->text, " on #%lld", (long long)request->conn);
        end_line(pen, A_NORMAL);
    }
}

static void put_finding(struct pen *pen, const struct board_finding *finding)
{
    put_line(pen, WARNING, finding->title);
    put_wrapped(pen, finding->text);
    put_wrapped(pen, finding->advice);
}

static void draw_detail(struct pen *pen, const struct board *board, const struct controls *controls,
                        const struct listing *listing)
{
    const struct board_row *row = listing->rows[listing->selected];
    const char *name = controls->selected ? controls->selected : "";

    put_line(pen, A_BOLD, name);
    if (!row || strcmp(row->name, name) != 0) {
        put_line(pen, A_NORMAL, "It has ended, or has been idle for 30 seconds.");
        return;
    }
    put_headings(pen, controls, share_width(listing));
    put_row(pen, row, share_width(listing), false);
    end_line(pen, A_NORMAL);
    if (row->requests > 0) {
        put_budget(pen, row);
        put_slowest(pen, board, row);
    } else {
        put_line(pen, A_NORMAL, "No requests were seen on it lately.");
    }
    for (size_t i = 0; i < board->finding_count; i++) {
        if (strcmp(board->findings[i].subject, name) == 0)
            put_finding(pen, &board->findings[i]);
    }
}

static void draw_findings(struct pen *pen, const struct board *board,
                          const struct controls *controls)
{
    if (board->finding_count == 0)
        put_line(pen, A_NORMAL, "No findings now.");
    for (size_t i = controls->scroll; i < board->finding_count; i++) {
        put_finding(pen, &board->findings[i]);
        end_line(pen, A_NORMAL);
    }
}

static void draw_help(struct pen *pen)
{
    static const char *const lines[] = {
        "Keys",
        "  Up Down j k PgUp PgDn Home End   choose a row",
        "  Enter       its time budget and slowest requests",
        "  Tab c       peers or connections",
        "  s < >       sort by the next or the last column",
        "  r           reverse the order",
        "  /           filter by name",
        "  f           the findings in full",
        "  p Space     pause the screen; recording goes on",
        "  Esc         back, or clear the filter",
        "  Ctrl-L      draw the screen anew",
        "  q           stop, and print the report",
        "",
        "Rates are of the last 5 seconds. Findings, the median RTT, segments resent",
        "(RETR) and request latency (P50, P99) are of the last 15 to 30.",
        "HISTORY has each second's slowest request, or with none its highest RTT,",
        "from _ up to # for the highest in the row.",
    };

    for (size_t i = 0; i < COUNT_OF(lines); i++)
        put_line(pen, i == 0 ? A_BOLD : A_NORMAL, lines[i]);
}

static void put_title(struct pen *pen, const struct board *board, const struct controls *controls)
{
    buffer_add_string(&pen->text, "tcptrace ");
    if (board->now_us > 0)
        time_of_day_format(&pen->text, board->now_us, board->utc_offset_s, 0);
    if (controls->paused)
        buffer_add_string(&pen->text, "  PAUSED");
    if (board->lost > 0)
        buffer_printf(&pen->text, "  %lld events LOST", (long long)board->lost);
    buffer_add_string(&pen->text, "  ");
    put_line(pen, A_BOLD, board->title ? board->title : "");
}

static void draw_footer(struct pen *pen, const struct controls *controls)
{
    if (controls->is_typing)
        buffer_printf(&pen->text, "Filter: %s_", controls->filter);
    else if (controls->page == PAGE_ROWS)
        buffer_add_string(
            &pen->text,
            "? keys  Enter open  Tab peers/connections  s sort  / filter  p pause  q quit");
    else
        buffer_add_string(&pen->text, "? keys  Esc back  p pause  q quit");
    draw_line(LINES - 1, &pen->text, A_REVERSE);
}

void pages_draw(const struct board *board, const struct controls *controls)
{
    struct listing listing = controls_list(controls, board);
    struct pen pen = {0};

    erase();
    put_title(&pen, board, controls);
    if (controls->page == PAGE_ROWS)
        draw_rows(&pen, board, controls, &listing);
    else if (controls->page == PAGE_DETAIL)
        draw_detail(&pen, board, controls, &listing);
    else if (controls->page == PAGE_FINDINGS)
        draw_findings(&pen, board, controls);
    else
        draw_help(&pen);
    draw_footer(&pen, controls);
    refresh();
    buffer_deinit(&pen.text);
    free(listing.rows);
}
