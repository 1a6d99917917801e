"""Users' tables: their cells, the types of their columns, and whose each row is."""

SUFFIXES = (".csv", ".tsv", ".xlsx", ".xls")
