/* Marks what the library exports. Everything else in it is hidden. */
#ifndef CAIRN_EXPORT_H
#define CAIRN_EXPORT_H

#define CAIRN_EXPORT __attribute__((visibility("default")))

#endif
