/* It loads where plugin.c did, but with other names and another frame size. */
#define SENDER second_sender
#define FRAME_BYTES 96

#include "plugin.c" /* NOLINT(bugprone-suspicious-include) */
