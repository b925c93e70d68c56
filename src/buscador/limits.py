"""Every stated limit. Each is set above real use; input past one is refused with a `LimitError`."""

DOCUMENT_BYTES = 64 << 20
ID_BYTES = 2048
QUERY_CHARACTERS = 20_000
QUERY_NESTING = 32
EXPANDED_WORDS = 2048
HITS = 10_000_000
