"""File syntax that documents, topics and judgments share: compression, encodings, tables, SMART and TREC SGML."""
