"""Every stated limit. Each is set above real use; input past one is refused with a `LimitError`."""

DOCUMENT_BYTES = 64 << 20
ID_BYTES = 2048
QUERY_CHARACTERS = 20_000
QUERY_NESTING = 32
EXPANDED_WORDS = 2048
QUERY_PATTERNS = 32
HITS = 10_000_000
FILE_BYTES = 1 << 30  # Of a format that is read whole: PDF, DOCX, XLSX.
EXPANSION_RATIO = 200  # Of a gzip, DOCX or XLSX file, once past EXPANSION_FREE_BYTES.
EXPANSION_FREE_BYTES = 32 << 20
SHEET_CELLS = 50_000_000
FIELDS = 1000
JSON_NESTING = 64
HTML_NESTING = 10_000
DIMENSIONS = 16_384  # Of a vector.
PHRASINGS = 32  # Of one question, for a context.
CONTEXT_PASSAGES = 200
HTTP_BODY_BYTES = 1 << 20
HTTP_WRITE_BYTES = 64 << 20
HTTP_BODY_SECONDS = 60  # For a body to arrive.
HTTP_HITS = 1000  # For one query. Its offset may be ten times this, and so may the hits of a batch.
HTTP_BATCH = 256
HTTP_FILTER_VALUES = 1024
HTTP_ANSWER_CHARACTERS = 128 << 20
HTTP_QUEUED_READS = 256
HTTP_QUEUED_WRITES = 16
