/* The colours of figures and pages. Neighbours differ in lightness, symbol and dash as well as in
 * hue, so that they can be told apart in grey. No other label gets a topology's colour. */
#ifndef WEFT_REPORT_PALETTE_H
#define WEFT_REPORT_PALETTE_H

#include <stdint.h>

typedef struct {
    uint32_t rgb;
    int symbol; /* gnuplot's point type */
    int dash;   /* gnuplot's dash type */
} Pen;

/* NULL unless the label names a topology, as a key or as a title. */
const Pen *palette_topology(const char *label);

/* For other labels, in turn. */
Pen palette_pen(uint32_t index);

Pen palette_grey(void);

/* Mixes a colour with white (a positive share) or black (a negative one). */
uint32_t palette_tint(uint32_t rgb, double share);

/* The shade for lines and symbols, which need more contrast with the paper than a bar does. */
uint32_t palette_ink(uint32_t rgb);

/* "DragonFly+" for "dragonfly+"; any other name as it is. */
const char *topology_title(const char *name);

/* The place of a topology in legends and tables; others come last. */
uint32_t topology_order(const char *name);

#endif
