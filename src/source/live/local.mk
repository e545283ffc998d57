libtcptrace_a_SOURCES += \
	src/source/live/command.c \
	src/source/live/command.h \
	src/source/live/config.h \
	src/source/live/engine.h \
	src/source/live/family.c \
	src/source/live/family.h \
	src/source/live/live.c \
	src/source/live/live.h \
	src/source/live/session.c \
	src/source/live/session.h \
	src/source/live/signals.c \
	src/source/live/signals.h \
	src/source/live/targets.c \
	src/source/live/targets.h
