/* Whole files and folders. */
#pragma once

#include "libdw/base/base.h"

/* Both take only a regular file of at most `limit` bytes. A missing one is DW_E_NOT_FOUND. */
int dw_file_open(const char *path, size_t limit, dw_error *err); /* -1 on failure */
bool dw_file_read(const char *path, size_t limit, dw_buf *content, dw_error *err);
/* Replaces the file atomically; only its owner can read it. */
bool dw_file_write(const char *path, const char *bytes, size_t length, dw_error *err);
/* Differs once the file has changed, appeared or gone. */
uint64_t dw_file_stamp(const char *path);
/* When it was last written, in epoch milliseconds; 0 if it is not there. */
int64_t dw_file_time(const char *path);

/* Like `mkdir -p -m 700`. */
bool dw_folder_create(const char *path, dw_error *err);
/* `path` itself if it is absolute. */
DW_ALLOCATES char *dw_path_join(const char *folder, const char *path);
DW_ALLOCATES char *dw_path_folder(const char *path);
/* A path under the prefix that this program was built or installed into: "bin/conductor". */
DW_ALLOCATES char *dw_path_installed(const char *path);
