"""Reading files, typing columns and auditing them before sampling."""
