libtcptrace_a_SOURCES += \
	src/source/poll/engine.c \
	src/source/poll/processes.c \
	src/source/poll/processes.h \
	src/source/poll/round.c \
	src/source/poll/round.h \
	src/source/poll/sample.c \
	src/source/poll/sample.h
