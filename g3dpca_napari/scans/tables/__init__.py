"""Users' tables: their cells, the types of their columns, and whose each row is."""
