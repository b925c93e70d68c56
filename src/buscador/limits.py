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
