libtcptrace_a_SOURCES += \
	src/source/live/config.h \
	src/source/live/live.h
