#ifndef WEFT_CORE_VERSION_H
#define WEFT_CORE_VERSION_H

#define WEFT_VERSION "1.0.0"

#endif
