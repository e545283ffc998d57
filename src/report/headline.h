/* The sentences that open the report, and each finding, for people. They append text that is not
 * yet escaped. */
#pragma once

#include "analyze/findings/finding.h"

/* "curl (pid 4121)", "nginx (5 processes)", "3 runs of nginx". Nothing if no process was seen. */
void headline_subject(struct buffer *out, const struct overview *overview);

/* "on web1, 1.50s from 2026-12-25 10:15:02 +01:00, ptrace engine". Unknown parts are left out. */
void headline_setting(struct buffer *out, const struct overview *overview);

/* "2 connections, 517 B sent, 4.21 kB received, 14 calls". Zeros are left out. */
void headline_totals(struct buffer *out, const struct totals *totals);

/* How long recording went on: the sum over the runs, if they say. */
int64_t traced_us(const struct overview *overview);

/* "because of slow-self", for a finding that another explains. */
void headline_finding_cause(struct buffer *out, const struct finding *finding);

/* "cost 2.65s, 97%", and what explains it. Nothing if there is none of that. */
void headline_finding_cost(struct buffer *out, const struct finding *finding);

/* "#3 at 10:15:02.120, #7 at 10:15:04.001". Nothing if it has no examples. */
void headline_finding_examples(struct buffer *out, const struct finding *finding,
                               int64_t utc_offset_s);
