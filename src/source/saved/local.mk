libtcptrace_a_SOURCES += \
	src/source/saved/calendar.c \
	src/source/saved/calendar.h \
	src/source/saved/diagnosis.c \
	src/source/saved/diagnosis.h \
	src/source/saved/freshness.c \
	src/source/saved/freshness.h \
	src/source/saved/input.c \
	src/source/saved/input.h \
	src/source/saved/json_reader.c \
	src/source/saved/json_reader.h \
	src/source/saved/lines.c \
	src/source/saved/lines.h \
	src/source/saved/record.c \
	src/source/saved/record.h \
	src/source/saved/replay.c \
	src/source/saved/replay.h \
	src/source/saved/rtt_log.c \
	src/source/saved/rtt_log.h \
	src/source/saved/runs.c \
	src/source/saved/runs.h \
	src/source/saved/text_fields.c \
	src/source/saved/text_fields.h \
	src/source/saved/text_reader.c \
	src/source/saved/text_reader.h \
	src/source/saved/trace_file.c \
	src/source/saved/trace_file.h

unit_tests += tests/unit/formats_test
tests_unit_formats_test_LDADD = $(unit_libs)

EXTRA_DIST += $(wildcard $(srcdir)/tests/traces/*)
