/* gzip files, through zlib, as ordinary streams. */
#ifndef BT_DATA_GZIP_H
#define BT_DATA_GZIP_H

#include <stdio.h>

/* The most that a compressed file, or a part of a workbook, may unpack to. */
#define BT_MOST_UNPACKED ((size_t)2 << 30)

/* Unpacks a file, of which nothing has been read, into a new one in memory, which the caller closes. Returns
 * 0 or an errno: EFBIG for more than `most` bytes, EBADMSG for damage, ENODATA for a file that is cut short.
 */
int bt_gzip_unpack(FILE *packed, size_t most, FILE **unpacked);

/* A stream that packs what is written to it into the file at the path; NULL, with errno set, on failure. */
FILE *bt_gzip_create(const char *path);

#endif
