"""Find: from paths and headers to the table of scans."""
