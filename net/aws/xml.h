/* AWS's XML answers, as the tree that base/json_doc.h navigates: an element is a member, with its
 * name for a key. One without children is a string. Attributes are dropped. */
#ifndef NET_AWS_XML_H
#define NET_AWS_XML_H
#include "base/json_doc.h"

/* An object whose one member is the root element; NULL if the text is malformed or cut short. */
const struct node *xml_parse(struct arena *arena, struct view text);
/* The text of a child element; "" if there is none. */
const char *xml_text(const struct node *element, const char *name);
/* Describes a refusal by its <Error>, if it has one, and returns the code in that or "". */
const char *xml_explain(const struct node *document, struct error *err);
#endif
