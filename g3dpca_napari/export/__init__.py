"""Pictures and tables, as the window saves them and the report shows them."""
