/* Pieces of HTML. All text from a trace goes through html_text. */
#pragma once

#include "base/buffer.h"

/*
 * Appends text that is safe in an element or a quoted attribute. Long text is cut with an ellipsis.
 */
void html_text(struct buffer *out, const char *text);

/* The same for a buffer's text, which it then empties. */
void html_take(struct buffer *out, struct buffer *text);

/* Opens a titled panel. `caption` is markup. */
void html_open_panel(struct buffer *out, const char *classes, const char *title,
                     const char *caption);
void html_close_panel(struct buffer *out);

/* One entry of a legend. */
void html_key(struct buffer *out, const char *swatch, const char *meaning);

/* `opening` is markup that opens a <p>. */
void html_put_paragraph(struct buffer *out, const char *opening, const char *text);

/* All up to the title in <header>, which is left open; and all from the end of <main>. */
void html_open_page(struct buffer *out, const char *kind, const char *title);
void html_close_page(struct buffer *out);
