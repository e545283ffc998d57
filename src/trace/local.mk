libtcptrace_a_SOURCES += \
	src/trace/csv/columns.def \
	src/trace/csv/writer.c \
	src/trace/csv/writer.h \
	src/trace/decompressor.c \
	src/trace/decompressor.h \
	src/trace/envelope.c \
	src/trace/envelope.h \
	src/trace/foreign_file.c \
	src/trace/foreign_file.h \
	src/trace/format.h \
	src/trace/input.c \
	src/trace/input.h \
	src/trace/json/reader.c \
	src/trace/json/reader.h \
	src/trace/json/scan.c \
	src/trace/json/scan.h \
	src/trace/json/writer.c \
	src/trace/json/writer.h \
	src/trace/lines.c \
	src/trace/lines.h \
	src/trace/numbers.c \
	src/trace/numbers.h \
	src/trace/parsed_event.c \
	src/trace/parsed_event.h \
	src/trace/piece.c \
	src/trace/piece.h \
	src/trace/replay/freshness.c \
	src/trace/replay/freshness.h \
	src/trace/replay/recent_set.c \
	src/trace/replay/recent_set.h \
	src/trace/replay/repeats.c \
	src/trace/replay/repeats.h \
	src/trace/replay/replay.c \
	src/trace/replay/replay.h \
	src/trace/replay/run.c \
	src/trace/replay/run.h \
	src/trace/replay/runs.c \
	src/trace/replay/runs.h \
	src/trace/report_record.c \
	src/trace/report_record.h \
	src/trace/rtt_log.c \
	src/trace/rtt_log.h \
	src/trace/text/calendar.c \
	src/trace/text/calendar.h \
	src/trace/text/colours.h \
	src/trace/text/fields.c \
	src/trace/text/fields.h \
	src/trace/text/heads.c \
	src/trace/text/heads.h \
	src/trace/text/keys.h \
	src/trace/text/phrases.c \
	src/trace/text/phrases.h \
	src/trace/text/reader.c \
	src/trace/text/reader.h \
	src/trace/text/syntax.c \
	src/trace/text/syntax.h \
	src/trace/text/tcp_pairs.c \
	src/trace/text/tcp_pairs.h \
	src/trace/text/values.c \
	src/trace/text/values.h \
	src/trace/text/writer.c \
	src/trace/text/writer.h \
	src/trace/trace_file.c \
	src/trace/trace_file.h \
	src/trace/unicode.h \
	src/trace/unread_line.c \
	src/trace/unread_line.h \
	src/trace/writer.c \
	src/trace/writer.h

unit_tests += tests/unit/formats_test
tests_unit_formats_test_LDADD = $(unit_libs)

unit_tests += tests/unit/readers_test
tests_unit_readers_test_LDADD = $(unit_libs)

unit_tests += tests/unit/text_writer_test
tests_unit_text_writer_test_LDADD = $(unit_libs)

EXTRA_DIST += $(wildcard $(srcdir)/tests/traces/*)
