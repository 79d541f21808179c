/* Includes the utilities that nearly every file needs: allocation, messages and strings. */
#ifndef BASE_H
#define BASE_H

#include "support/allocation.h"
#include "support/message.h"
#include "support/string_list.h"
#include "support/string_utils.h"

#endif
