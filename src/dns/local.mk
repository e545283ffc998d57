libtcptrace_a_SOURCES += \
	src/dns/hosts.c \
	src/dns/hosts.h \
	src/dns/lookup.c \
	src/dns/lookup.h \
	src/dns/packet.c \
	src/dns/packet.h \
	src/dns/streams.c \
	src/dns/streams.h \
	src/dns/tracker.c \
	src/dns/tracker.h

unit_tests += tests/unit/dns_test
tests_unit_dns_test_LDADD = $(unit_libs)
