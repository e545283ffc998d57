#include "trace/numbers.h"

bool number_read_any(struct scan *scan, unsigned decimals, int64_t *value)
{
    if (decimals == 0)
        return scan_int(scan, value);

    bool negative = scan_char(scan, '-');
    if (!scan_fixed(scan, decimals, value))
        return false;
    *value = negative ? -*value : *value;
    return true;
}
