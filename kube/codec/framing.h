/* Splits responses, watch streams and list pages into objects. Performs no I/O and copies no object. */
#pragma once

#include "kube/codec/json_scanner.h"

/* Extracts the object from a complete response body. Returns false if the protobuf envelope is malformed. */
bool wire_unwrap_object(WireFormat format, Bytes body, WireObject *object);

/* WatchReader and PageReader are incremental and start zeroed. Each read consumes a prefix of `input`. Pass the
 * remainder, followed by any newly received bytes, to the next read. */

typedef struct {
    size_t scanned_size; /* JSON: bytes of the unconsumed input that contain no newline */
} WatchReader;

typedef enum { EVENT_ADDED, EVENT_MODIFIED, EVENT_DELETED, EVENT_BOOKMARK, EVENT_ERROR } EventType;

typedef struct {
    EventType type;
    WireObject object;
} WatchEvent;

WireResult wire_read_event(WatchReader *reader, WireFormat format, Bytes *input, WatchEvent *event);

typedef struct {
    JsonScanner scanner;
    bool envelope_read;      /* protobuf: the envelope header is consumed */
    uint64_t remaining_size; /* protobuf: bytes of the list that are not yet consumed */
    GString *metadata;       /* JSON: the page without its items; protobuf: its ListMeta message */
} PageReader;

WireResult wire_read_item(PageReader *reader, WireFormat format, Bytes *input, WireObject *item);

/* Returns whether the consumed input was a complete page. Call it at the end of the input. */
bool page_reader_is_complete(const PageReader *reader, WireFormat format);

/* Frees the contents of `reader` and zeroes it. */
void page_reader_clear(PageReader *reader);
