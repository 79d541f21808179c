/* Explains the terms that a page uses. */
#ifndef GLOSSARY_H
#define GLOSSARY_H

#include "report/render/table.h"

/* Returns a table of the terms in glossary.txt that occur in `text`, with their definitions. */
struct table create_glossary_table(const char *text);

#endif
