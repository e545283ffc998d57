/* Making text safe when a target, a peer or a file chose its bytes. */
#pragma once

#include "base/buffer.h"

#include <stdbool.h>

/* Bytes that text_from_bytes() needs to hold any `length` bytes whole. */
#define TEXT_ROOM(length) ((length)*4 + 1)

/* Decodes the first UTF-8 character and returns its length, or 0 if it is malformed. */
size_t utf8_decode(const char *bytes, size_t length, uint32_t *code_point);

/* Whether a terminal or an editor would act on the character instead of showing it. */
bool is_control_character(uint32_t code_point);

/*
 * Turns raw bytes into what an event's text fields hold: valid UTF-8 that ends in a NUL. A NUL or a
 * malformed byte is spelled out as \xNN. What does not fit in `room` is cut between characters.
 */
void text_from_bytes(char *text, size_t room, const void *bytes, size_t length);

/*
 * Appends `text` so that it is safe on a terminal and can be read back: backslashes, control
 * characters, malformed bytes and the ASCII characters in `also` become C escapes.
 */
void text_add_escaped(struct buffer *buffer, const char *text, size_t length, const char *also);
