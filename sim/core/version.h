#ifndef WEFT_CORE_VERSION_H
#define WEFT_CORE_VERSION_H

#define WEFT_VERSION "1.0.0"

/* A digest of the sources that a result's numbers come from, taken by the build. A sweep redoes the
 * results of any other. */
const char *model_version(void);

#endif
