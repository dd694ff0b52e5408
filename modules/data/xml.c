/* minizip, and not libzip, which would load OpenSSL at the start of every script. */
#include "data/xml.h"

#include <expat.h>
#include <minizip/unzip.h>
#include <stdbool.h>
#include <string.h>

#include "base/status.h"
#include "data/gzip.h"

/* Spreadsheets pack their parts by a factor of up to about 40, nest them about 10 deep, and write tags of
 * some hundred bytes. Files beyond these limits could take any time or memory. */
enum {
  MOST_PACKING = 200,
  SMALL_PART = 16 << 20,
  DEEPEST = 100,
  LONGEST_TAG = 1 << 20,
  LONGEST_LIST = 16 << 20
};
enum { CHUNK = 1 << 16, IGNORE_CASE = 2 };

const char bt_xml_absent[] = "is damaged, or is no workbook: a part is missing";
const char bt_xml_no_memory[] = "needs more memory than there is";
static const char damaged[] = "is damaged: it cannot be unpacked";
static const char malformed[] = "is damaged: its XML is malformed";

typedef struct {
  bt_xml_reader *reader;
  int depth;
} parsing;

static const char *without_prefix(const char *name) {
  for (const char *p = name; *p; p++)
    if (*p == ':') return p + 1;
  return name;
}

const char *bt_xml_attribute(const char **attributes, const char *name) {
  for (; *attributes; attributes += 2)
    if (strcmp(without_prefix(*attributes), name) == 0) return attributes[1];
  return "";
}

static void on_start(void *state, const char *name, const char **attributes) {
  parsing *p = state;
  if (++p->depth > DEEPEST) p->reader->fault = malformed;
  if (!p->reader->fault) p->reader->start(p->reader, without_prefix(name), attributes);
}

static void on_end(void *state, const char *name) {
  parsing *p = state;
  p->depth--;
  if (!p->reader->fault) p->reader->end(p->reader, without_prefix(name));
}

static void on_text(void *state, const char *text, int length) {
  parsing *p = state;
  if (!p->reader->fault && p->reader->text) p->reader->text(p->reader, text, (size_t)length);
}

/* The format forbids a document type, whose entities could multiply the text. */
static void on_doctype(void *state, const char *name, const char *system, const char *public,
                       int has_subset) {
  (void)name, (void)system, (void)public, (void)has_subset;
  ((parsing *)state)->reader->fault = malformed;
}

static const char *feed(unzFile zip, XML_Parser parser, const bt_xml_reader *reader) {
  for (XML_Index fed = 0;;) {
    if (bt_interrupted) return bt_status_text(BT_INTERRUPTED);
    void *chunk = XML_GetBuffer(parser, CHUNK);
    if (!chunk) return bt_xml_no_memory;
    int count = unzReadCurrentFile(zip, chunk, CHUNK);
    if (count < 0 || (count == 0 && unzCloseCurrentFile(zip) != UNZ_OK)) return damaged;
    bool is_parsed = XML_ParseBuffer(parser, count, count == 0) == XML_STATUS_OK;
    if (reader->fault) return reader->fault;
    if (!is_parsed) return malformed;
    if (count == 0) return NULL;
    fed += count;
    XML_Index reached =
        XML_GetCurrentByteIndex(parser); /* negative while expat waits for more of a long tag */
    if (reached >= 0 && fed - reached > LONGEST_TAG) return malformed;
  }
}

/* minizip unpacks no more than the size that the archive states, so that size can be judged first. */
static const char *read_part(unzFile zip, size_t archive_size, const char *part, bt_xml_reader *reader) {
  unz_file_info64 about;
  if (unzLocateFile(zip, part, IGNORE_CASE) != UNZ_OK) return bt_xml_absent;
  if (unzGetCurrentFileInfo64(zip, &about, NULL, 0, NULL, 0, NULL, 0) != UNZ_OK) return damaged;
  if (about.uncompressed_size > BT_MOST_UNPACKED)
    return "has a part that unpacks to more than 2 GiB, which is the limit";
  if (about.uncompressed_size > SMALL_PART && about.uncompressed_size / MOST_PACKING > archive_size)
    return "unpacks to more than 200 times its size, which is the limit";
  if (unzOpenCurrentFile(zip) != UNZ_OK) return damaged;
  XML_Parser parser = XML_ParserCreate(NULL);
  if (!parser) return bt_xml_no_memory;
  parsing state = {reader, 0};
  XML_SetUserData(parser, &state);
  XML_SetElementHandler(parser, on_start, on_end);
  XML_SetCharacterDataHandler(parser, on_text);
  XML_SetStartDoctypeDeclHandler(parser, on_doctype);
  const char *fault = feed(zip, parser, reader);
  XML_ParserFree(parser);
  return fault;
}

static voidpf already_open(voidpf file, const void *path, int mode) {
  (void)path, (void)mode;
  return file;
}

static int leave_open(voidpf unused, voidpf file) {
  (void)unused, (void)file;
  return 0;
}

const char *bt_xml_read(FILE *archive, const char *part, bt_xml_reader *reader) {
  if (fseek(archive, 0, SEEK_END) != 0) return "cannot be read: a workbook must be a file, not a pipe";
  size_t size = (size_t)ftell(archive);
  zlib_filefunc64_def access;
  fill_fopen64_filefunc(&access);
  access.opaque = archive;
  access.zopen64_file = already_open;
  access.zclose_file = leave_open;
  unzFile zip = unzOpen2_64("", &access);
  if (!zip) return "is damaged or cut short: it has no list of its parts";
  const char *fault = read_part(zip, size, part, reader);
  unzClose(zip);
  return fault;
}

typedef struct {
  bt_xml_reader reader;
  const char *parent, *name, *const *wanted;
  bool is_within;
  FILE *out;
} listing;

static void list_start(bt_xml_reader *reader, const char *name, const char **attributes) {
  listing *l = (listing *)reader;
  if (strcmp(name, l->parent) == 0) l->is_within = true;
  if (!l->is_within || strcmp(name, l->name) != 0) return;
  for (const char *const *wanted = l->wanted; *wanted; wanted++) {
    const char *value = bt_xml_attribute(attributes, *wanted);
    if (fwrite(value, strlen(value) + 1, 1, l->out) != 1) reader->fault = bt_xml_no_memory;
  }
  if (ftell(l->out) > LONGEST_LIST) reader->fault = malformed;
}

static void list_end(bt_xml_reader *reader, const char *name) {
  listing *l = (listing *)reader;
  if (strcmp(name, l->parent) == 0) l->is_within = false;
}

const char *bt_xml_list(FILE *archive, const char *part, const char *parent, const char *name,
                        const char *const *wanted, bt_text *values) {
  listing l = {{list_start, list_end, NULL, NULL},           parent, name, wanted, false,
               open_memstream(&values->bytes, &values->size)};
  if (!l.out) return bt_xml_no_memory;
  const char *fault = bt_xml_read(archive, part, &l.reader);
  return fclose(l.out) == 0 ? fault : bt_xml_no_memory;
}
