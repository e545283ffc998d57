#include "base/address.h"
#include "base/text.h"
#include "unit.h"

START_TEST(numbers_are_written_exactly)
{
    struct buffer out = {0};

    buffer_add_int(&out, INT64_MIN);
    buffer_add_char(&out, ' ');
    buffer_add_fixed(&out, -5, 3);
    buffer_add_char(&out, ' ');
    buffer_add_fixed(&out, 20140, 3);
    ck_assert_str_eq(buffer_string(&out), "-9223372036854775808 -0.005 20.140");
    buffer_deinit(&out);
}

START_TEST(raw_bytes_become_valid_text)
{
    char text[32];

    text_from_bytes(text, sizeof text, "a\0\xff\xc3\xa9\xed\xa0\x80", 8);
    ck_assert_str_eq(text, "a\\x00\\xff\xc3\xa9\\xed\\xa0\\x80");
    text_from_bytes(text, 3, "a\xc3\xa9", 3);
    ck_assert_str_eq(text, "a");
}

START_TEST(nothing_escaped_can_act_on_a_terminal)
{
    static const char hostile[] = "\x1b[2J\n\\>\xc2\x9b\xc3\xa9";
    struct buffer out = {0};

    text_add_escaped(&out, hostile, strlen(hostile), ">");
    ck_assert_str_eq(buffer_string(&out), "\\x1b[2J\\n\\\\\\x3e\\xc2\\x9b\xc3\xa9");
    buffer_deinit(&out);
}

START_TEST(a_mapped_address_is_ipv4)
{
    struct ip_address mapped;
    struct ip_address plain;

    ck_assert(ip_address_parse(&mapped, "::ffff:192.0.2.1", 16));
    ck_assert(ip_address_parse(&plain, "192.0.2.1", 9));
    ck_assert(ip_address_equal(&mapped, &plain));
    ck_assert(!ip_address_parse(&plain, "192.0.2", 7));
}

UNIT_SUITE("base", numbers_are_written_exactly, raw_bytes_become_valid_text,
           nothing_escaped_can_act_on_a_terminal, a_mapped_address_is_ipv4)
