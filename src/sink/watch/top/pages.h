/*
 * Draws --top's pages on the current curses screen, in ASCII. Colour only repeats what words say.
 */
#pragma once

#include "sink/watch/top/controls.h"

/* The colour pair of findings and warnings. */
#define PAIR_WARNING 1

void pages_draw(const struct board *board, const struct controls *controls);
