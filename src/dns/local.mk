libtcptrace_a_SOURCES += \
	src/dns/tracker.h
