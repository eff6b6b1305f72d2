"""The sweep directory: its record types, their stored names (`schema`), and older formats (`migrations`)."""
