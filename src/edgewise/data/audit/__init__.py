"""What looks wrong with a table, found before any sampling."""
