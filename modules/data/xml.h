/* The XML parts of a zip archive, through minizip and expat, a piece at a time. A routine returns NULL, or
 * else what is wrong, in words that follow the file's name. */
#ifndef BT_DATA_XML_H
#define BT_DATA_XML_H

#include <stdio.h>

#include "data/text.h"

extern const char bt_xml_absent[]; /* the fault of a part that the archive lacks */
extern const char bt_xml_no_memory[];

/* The first member of a reader's own state. Names come without their prefix. Setting `fault` ends the
 * reading. */
typedef struct bt_xml_reader {
  void (*start)(struct bt_xml_reader *reader, const char *name, const char **attributes);
  void (*end)(struct bt_xml_reader *reader, const char *name);
  void (*text)(struct bt_xml_reader *reader, const char *text, size_t length); /* may be NULL */
  const char *fault;
} bt_xml_reader;

const char *bt_xml_read(FILE *archive, const char *part, bt_xml_reader *reader);

/* The value of an attribute, or "". */
const char *bt_xml_attribute(const char **attributes, const char *name);

/* For each element of that name within `parent`, the values of the wanted attributes, each ended by a NUL.
 * The list of those ends with NULL. The caller frees `values` even after a failure. */
const char *bt_xml_list(FILE *archive, const char *part, const char *parent, const char *name,
                        const char *const *wanted, bt_text *values);

#endif
