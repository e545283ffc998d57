/* C++ and Rust names as their programmers wrote them. */
#pragma once

#include "base/buffer.h"

enum name_form {
    NAME_WITH_PARAMETERS, /* ns::get(int) */
    NAME_ALONE,           /* ns::get */
};

/*
 * Returns the name demangled into `scratch`, or else `name` itself. Either may hold any bytes. One
 * that would be absurdly long is cut, and ends in "...".
 */
const char *demangle(struct buffer *scratch, const char *name, enum name_form form);
