#include "core/version.h"

const char *model_version(void)
{
    return
#include "model_version.inc"
        ;
}
