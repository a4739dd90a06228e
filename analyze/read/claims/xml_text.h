/* An XML document within a text. */
#ifndef TOPO_XML_TEXT_H
#define TOPO_XML_TEXT_H

#include "analyze/read/text/reader.h"
#include "data/lib/xml_tree.h"

struct xml_format {
    const char *opening, *closing; /* of the root: "<system", "</system>" */
    const char *first_child;       /* "<cpu" */
};

bool xml_text_find(const struct xml_format *format, const struct text *text, size_t from,
                   struct text_span *span);
/* The root; or NULL, with an error or an exhausted pool. Its elements have the text's line numbers.
 */
const struct xml_element *xml_text_parse(const struct xml_format *format,
                                         const struct reading *reading);

static inline bool xml_is_named(const struct xml_element *element, const char *name)
{
    return strcmp(element->name, name) == 0;
}

static inline bool xml_has_value(const struct xml_element *element, const char *name,
                                 const char *wanted)
{
    const char *value = xml_attribute(element, name);
    return value && strcmp(value, wanted) == 0;
}

#endif
