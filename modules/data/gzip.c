#include "data/gzip.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>

#include "base/status.h"

/* No more than ON_TRUST bytes are kept before the whole file is known to be sound and within the limit. A
 * larger one is unpacked twice. */
enum { CHUNK = 1 << 16, ON_TRUST = 128 << 20 };

static int failure_of(gzFile in) {
  int code;
  gzerror(in, &code);
  if (code == Z_OK) return 0;
  if (code == Z_ERRNO) return errno;
  if (code == Z_MEM_ERROR) return ENOMEM;
  return code == Z_BUF_ERROR ? ENODATA : EBADMSG;
}

/* Reads to the end, and writes the bytes from offset `from` up to `to`, which are multiples of CHUNK. */
static int copy(gzFile in, size_t from, size_t to, size_t most, FILE *out, size_t *size) {
  char chunk[CHUNK];
  *size = 0;
  for (int count; (count = gzread(in, chunk, sizeof chunk)) > 0; *size += (size_t)count) {
    if (bt_interrupted) return EINTR;
    if (*size + (size_t)count > most) return EFBIG;
    if (*size >= from && *size < to && fwrite(chunk, 1, (size_t)count, out) != (size_t)count) return errno;
  }
  return failure_of(in);
}

static int unpack(gzFile in, size_t most, FILE *out) {
  size_t size;
  int error = copy(in, 0, ON_TRUST, most, out, &size);
  if (!error && size > ON_TRUST) error = gzrewind(in) ? ESPIPE : copy(in, ON_TRUST, most, most, out, &size);
  if (!error && fseek(out, 0, SEEK_SET) != 0) error = errno;
  return error;
}

int bt_gzip_unpack(FILE *packed, size_t most, FILE **unpacked) {
  int memory = memfd_create("unpacked", MFD_CLOEXEC);
  *unpacked = memory < 0 ? NULL : fdopen(memory, "w+b");
  int own = *unpacked ? fcntl(fileno(packed), F_DUPFD_CLOEXEC, 0) : -1;
  gzFile in = own < 0 ? NULL : gzdopen(own, "rb");
  if (!in) {
    int error = errno;
    if (own >= 0) close(own);
    if (memory >= 0 && !*unpacked) close(memory);
    return error;
  }
  gzbuffer(in, CHUNK);
  int error = unpack(in, most, *unpacked);
  gzclose(in);
  return error;
}

static ssize_t write_packed(void *out, const char *bytes, size_t count) {
  return (ssize_t)gzfwrite(bytes, 1, count, out);
}

static int close_packed(void *out) { return gzclose(out) == Z_OK ? 0 : EOF; }

/* Level 1 packs a table of numbers within a tenth as tightly as the usual 6, several times as fast. */
FILE *bt_gzip_create(const char *path) {
  gzFile out = gzopen(path, "wb1e");
  if (!out) return NULL;
  FILE *stream = fopencookie(out, "w", (cookie_io_functions_t){.write = write_packed, .close = close_packed});
  if (!stream) gzclose(out);
  return stream;
}
