/*
 * For --by file: an analysis of each saved trace by itself, so that no finding pools two of them.
 */
#pragma once

#include "analyze/analysis.h"
#include "analyze/findings/findings.h"

/* A zeroed struct is ready. */
struct file_findings {
    struct file_analysis *files; /* in the order met */
    struct run_file *runs;
};

void file_findings_deinit(struct file_findings *files);

/* Takes all that the analysis does. A run that is in pieces counts under its first. */
void file_findings_add(struct file_findings *files, const struct event *event);

/* Called once. Each finding has its `file`, and points into `files`. */
struct findings file_findings_finish(struct file_findings *files, size_t per_kind);
